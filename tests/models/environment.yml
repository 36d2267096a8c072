# For check_models.py alone. It also needs the espeak-ng program.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu
  - torchvision
  - pip
  - pip: [h5py, timm, transformers, onnx, onnxscript, onnxruntime==1.26.0, scikit-image]
