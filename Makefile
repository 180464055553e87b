# A thin front for CMake. BUILD names the build directory, OPTIONS passes CMake options, and PREFIX
# says where to install.
BUILD ?= build
OPTIONS ?=
JOBS ?= $(shell nproc)

configure = cmake -S . -B $(BUILD) -G Ninja $(OPTIONS)
compile = cmake --build $(BUILD) --parallel $(JOBS)

.PHONY: all demo everything test test-long bench gpu-bundle install package wheel trials trials-quick lint clean

all:
	@scripts/install-packages.sh build
	$(configure)
	$(compile) --target keysieve_program

demo: all
	@scripts/demo.sh $(BUILD)

everything:
	@scripts/install-packages.sh build python test
	$(configure) -DKEYSIEVE_TESTS=ON
	$(compile)

test: everything
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

test-long: everything
	ctest --test-dir $(BUILD) -C Long -R long --verbose

bench: everything
	bench/run.sh --build $(BUILD) $(ARGS)

gpu-bundle: everything
	@scripts/install-gpu-peers.sh $(BUILD)/gpu-peers
	$(configure)
	$(compile)
	scripts/gpu-bundle.sh $(BUILD)

install: all
	$(compile)
	cmake --install $(BUILD) $(if $(PREFIX),--prefix "$(PREFIX)")

# A directory of its own, so that everyday builds do not compile for every GPU.
package:
	@scripts/install-packages.sh build package
	cmake -S . -B $(BUILD)/release -G Ninja -DKEYSIEVE_GPUS=all --no-warn-unused-cli $(OPTIONS)
	cmake --build $(BUILD)/release --parallel $(JOBS)
	scripts/package.sh $(BUILD)/release $(BUILD)

wheel:
	@scripts/install-packages.sh build python
	scripts/wheel.sh $(BUILD) $(OPTIONS)

trials: package wheel
	@scripts/install-packages.sh trials
	tests/trials/run.sh $(BUILD) $(ARGS)

# Packs the everyday build, which is no release, and so keeps those packages apart.
trials-quick: everything
	@scripts/install-packages.sh package
	scripts/package.sh $(BUILD) $(BUILD)/trials
	tests/trials/run.sh $(BUILD)/trials tarball deb

lint: everything
	@scripts/install-packages.sh lint
	scripts/lint.sh $(BUILD)

clean:
	rm -rf $(BUILD)
