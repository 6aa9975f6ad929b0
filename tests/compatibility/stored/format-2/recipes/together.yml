version: 2
name: together
tensorflow: '2.15.1'
torch: '2.1.2'
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'linux-64'
    gpu: 'A100'
