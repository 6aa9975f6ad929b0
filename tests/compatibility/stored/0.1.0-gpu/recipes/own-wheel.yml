version: 1
name: own-wheel
tensorflow: '2.22.0'
wheel: '../tensorflow-2.22.0-cp311-cp311-linux_x86_64.whl'
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'linux-64'
    gpu: 'V100'
