version: 2
name: aarch64
torch: '2.11.0'
python: '3.11'
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'linux-aarch64'
    gpu: 'GH200'
