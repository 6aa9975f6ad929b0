version: 1
name: windows
tensorflow: '2.10.1'
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'win-64'
    gpu: 'RTX 3090'
