version: 1
name: cuda-wheels
tensorflow: '2.12.1'
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'linux-64'
    gpu: 'V100,H100'
    driver: '535.54'
