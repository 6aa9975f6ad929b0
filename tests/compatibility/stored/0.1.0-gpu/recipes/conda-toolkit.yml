version: 1
name: conda-toolkit
tensorflow: '1.13.1'
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'linux-64'
    gpu: 'T4'
    driver: '535.54'
