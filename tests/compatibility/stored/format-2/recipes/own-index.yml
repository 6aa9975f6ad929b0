version: 2
name: own-index
torch: '2.7.1+cu118'
python: '3.11'
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'linux-64'
    gpu: 'A100'
