# Cross-compiles kernels and core for ARM64 against Debian 13's libraries, and runs their C++ tests under qemu.
# It needs Debian's mmdebstrap and qemu-user, and `./dev build` first: qemu cannot start another ARM64 program, so the
# tests use the host's quantlens-helper.
#
#     ./dev exec make -f tests/arm64.mk -j2 -k [kernels] [core]

out := build/arm
root := $(CURDIR)/$(out)/root
libraries := $(root)/usr/lib/aarch64-linux-gnu
packages := libc6-dev libstdc++-14-dev libomp-dev qt6-base-dev libdnnl-dev libhwy-dev libonnx-dev libprotobuf-dev \
  libhdf5-dev libpng-dev libzip-dev libxxhash-dev libpcre2-dev libgraphicsmagick1-dev libsndfile1-dev libsoxr-dev \
  libtiff-dev libutf8proc-dev libtbb-dev
header_only := eigen3 highfive nlohmann onnxruntime

compiler := clang++-22 --no-default-config --target=aarch64-linux-gnu --sysroot=$(root) -fopenmp
includes := $(addprefix $(root)/usr/include/,aarch64-linux-gnu/qt6 aarch64-linux-gnu/qt6/QtCore \
  aarch64-linux-gnu/qt6/QtTest hdf5/serial GraphicsMagick) $(addprefix $(out)/include/,. eigen3 onnxruntime/core/session)
flags := -std=c++20 -fPIC -ffp-contract=off -MMD -I. $(addprefix -isystem,$(includes)) -DNDEBUG \
  -DEIGEN_DONT_PARALLELIZE -DHWY_DISABLED_TARGETS=HWY_ALL_SVE -DONNX_ML=1 -DONNX_NAMESPACE=onnx -w
link := $(compiler) -fuse-ld=mold -Wl,--allow-shlib-undefined -L$(libraries) -L$(root)/usr/lib/llvm-19/lib
kernel_libraries := -ldnnl -lhwy -ltbb -lQt6Core -lQt6Test
core_libraries := -lonnx -lonnx_proto -lprotobuf -lhdf5_serial -lpng -lzip -lxxhash -lpcre2-8 -lutf8proc -lsndfile \
  -ltiff -lsoxr -lGraphicsMagick
node_tests := $(abspath $(out))/node-cases
qemu := QUANTLENS_SOURCE=$(CURDIR) QUANTLENS_POISON=1 ONNX_NODE_TESTS=$(node_tests) LANG=C.UTF-8 \
  QTEST_DISABLE_STACK_DUMP=1 qemu-aarch64 -cpu $(or $(CPU),neoverse-n1) -L $(root)

objects = $(patsubst %.cpp,$(out)/%.o,$(1))
kernel_objects := $(call objects,$(filter-out kernels/cuda/%,$(shell find kernels -name '*.cpp')) system/system_limits.cpp \
  tests/support/tensors.cpp)
core_objects := $(call objects,$(filter-out system/system_limits.cpp,$(shell find core system -name '*.cpp')) \
  $(addprefix tests/support/,builder.cpp test_device.cpp text_model.cpp))

.SECONDARY:
.PHONY: all kernels core
all: kernels core
kernels: $(patsubst %.cpp,$(out)/%.passed,$(wildcard tests/kernels/test_*.cpp))
core: $(patsubst %.cpp,$(out)/%.passed,$(wildcard tests/core/test_*.cpp))

$(root):
	mkdir -p $(out)
	mmdebstrap --variant=extract --architectures=arm64 --include='$(packages)' trixie $@

$(out)/include: | $(root)
	ln -sfn usr/lib $(root)/lib
	mkdir $@ && ln -s $(addprefix $(QUANTLENS_ENV)/include/,$(header_only)) $@

$(out)/%.o: %.cpp | $(out)/include
	@mkdir -p $(@D)
	$(if $(findstring /test_,$<),@$(qemu) $(root)/usr/lib/qt6/libexec/moc $< -o $(@:.o=.moc))
	@$(compiler) $(flags) -I$(@D) $(if $(filter kernels/%,$<),-O2) -c $< -o $@

$(out)/tests/kernels/%.exe: $(out)/tests/kernels/%.o $(kernel_objects)
	@$(link) $^ $(kernel_libraries) -o $@

$(out)/tests/core/%.exe: $(out)/tests/core/%.o $(kernel_objects) $(core_objects)
	@ln -sf $(CURDIR)/build/bin/quantlens-helper $(@D)
	@$(link) $^ $(kernel_libraries) $(core_libraries) -o $@

$(out)/tests/core/test_backend.passed: | $(node_tests)
$(node_tests):
	python -B tests/cli/node_cases.py $@

%.passed: %.exe
	$(qemu) $< -silent && touch $@

-include $(wildcard $(patsubst %.o,%.d,$(kernel_objects) $(core_objects)) $(out)/tests/*/test_*.d)
