version: 2
name: newer-nvcc
tensorflow: '2.12.1'
python: '3.11'
compiler: True
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'linux-64'
    gpu: 'RTX 5090'
