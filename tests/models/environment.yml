# For the scripts of this folder. Speech also needs the espeak-ng program, and published.py optimum-cli.
# NNCF brings openvino-telemetry: uninstall that afterwards.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu
  - torchvision
  - pip
  - pip: [h5py, timm, transformers, onnx, onnxscript, onnxruntime==1.32.0, scikit-image, nncf==3.4.0, gguf, soundfile]
