version: 2
torch: 2.7
smoke: [python train.py, python test.py]
targets: {lab: {gpu: V100}}
