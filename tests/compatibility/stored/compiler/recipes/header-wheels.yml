version: 2
name: header-wheels
torch: '2.7.1+cu128'
python: '3.11'
compiler: True
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'linux-64'
    gpu: 'A100'
