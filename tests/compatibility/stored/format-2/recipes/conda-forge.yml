version: 2
name: conda-forge
torch: '1.10.2'
flavor: 'conda-forge'
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'linux-64'
    gpu: 'A100'
