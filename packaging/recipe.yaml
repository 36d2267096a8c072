# The conda package. `./dev package` builds it from what `cmake --install` laid out, and pins each library below to
# the version that the programs were linked with. The libraries' own run exports become the package's requirements.
package:
  name: quantlens
  version: ${{ env.get("QUANTLENS_VERSION") }}

source:
  path: ${{ env.get("QUANTLENS_INSTALLED") }}

build:
  script: cp -a bin lib share "$PREFIX"
  dynamic_linking:
    # The GPU module takes NVIDIA's libraries from the system.
    missing_dso_allowlist: ["libcu*"]

requirements:
  host:
    - graphicsmagick
    - hdf5
    - libabseil
    - libgl-devel
    - libhwy
    - libonnx
    - libpng
    - libprotobuf
    - libsndfile
    - libtiff
    - libutf8proc
    - libzip
    - onednn
    - pcre2
    - python
    - qt6-main
    - qwt
    - soxr
    - tbb-devel
    - xxhash
    - zlib
  run:
    - __glibc >=2.34
    - fonts-conda-forge
    - ${{ pin_compatible("graphicsmagick", upper_bound="x.x") }}
    - jinja2 >=3.1
    - libgcc >=14
    - libgomp
    - libstdcxx >=14
    - numpy
    - onednn * threadpool*

tests:
  - script:
      - bash main-job "$PREFIX"
      - python main_job.py "$PREFIX/share/quantlens/sample"
    files:
      recipe: [main-job, main_job.py]

about:
  summary: Inspector and quantizer for ONNX models
