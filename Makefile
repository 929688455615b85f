# `make dist` reads IMAGE and BUILDER too if they are given, and has defaults of its own.
IMAGE ?= changefeed:dev
BUILDER ?= $(firstword $(foreach tool,docker podman buildah,$(shell command -v $(tool))))
# Runs only the tests whose names contain this.
ONLY ?=
FUZZ_SECONDS ?= 600
# More arguments for the benchmark, such as --runs 1 or --hold.
BENCH ?=
# Some of chart, image and plugin, for `make dist`.
PARTS ?=

BIN := $(or $(CARGO_TARGET_DIR),target)/debug
RELEASE := $(or $(CARGO_TARGET_DIR),target)/release
# Read before it is set for the tests, below.
BENCH_BIN := $(or $(CHANGEFEED_BIN_DIR),$(RELEASE))
FUZZ := worker/fuzz
SCRIPTS := .ci/run e2e/acceptance.sh $(FUZZ)/run.sh $(wildcard charts/*.sh charts/image/*.sh e2e/src/*/*.sh)

# Cargo chooses a dependency's features from the packages being built. The commands for tests name the
# whole workspace, so that nothing is compiled twice.
EVERYTHING := --locked --workspace
# Each build is made once and used once; the incremental cache would only cost time.
ifeq ($(CI),true)
export CARGO_INCREMENTAL := 0
endif
export CHANGEFEED_BIN_DIR := $(BIN)
# A test spends over half of its time waiting, so four keep two cores busy.
export RUST_TEST_THREADS ?= 4

.PHONY: help demo test acceptance chaos matrix scale bench microbench fuzz lint crd image dist build prerequisites toolchain linters

help:
	@echo 'make demo    show a feed on a private one-node cluster (DEMO=--no-cluster does without)'
	@echo 'make test    lint, then run the unit and end-to-end tests (ONLY=name picks some)'
	@echo 'make acceptance  run the cluster scenarios and the long measurements on a release build (ONLY=name picks some)'
	@echo 'make chaos   run over 600 faults and a soak, in about 40 minutes (ONLY=kill,soak picks some; CHANGEFEED_SEED replays)'
	@echo 'make matrix  run the tests that loop over servers on MySQL 5.7, 8.0, 8.4 and 9, and MariaDB'
	@echo 'make scale   run the long tests, such as a 2 GiB transaction, on a release build (ONLY=name picks some)'
	@echo 'make bench   measure the worker against Debezium, its sinks against each other and a MySQL replica, in about an hour (ONLY=bulk,storage,mysql picks workloads)'
	@echo 'make microbench  time decoding alone and encoding alone, with Criterion (ONLY=name picks some)'
	@echo 'make fuzz    fuzz the binlog, JSON and DDL parsers and the decoder of each protocol, each for FUZZ_SECONDS=$(FUZZ_SECONDS) (ONLY=name picks one)'
	@echo 'make lint    run rustfmt, clippy, shellcheck, actionlint, helm lint and cargo deny'
	@echo 'make crd     regenerate the CRD and the field reference from the Rust types'
	@echo 'make image   build the container image (IMAGE=$(IMAGE))'
	@echo 'make dist    put the chart, a plain manifest, the image and the plugin into dist/ (IMAGE=REGISTRY/changefeed names the image)'

demo: prerequisites
	cargo build $(EVERYTHING) --bins
	@$(BIN)/changefeed-demo $(DEMO)

test: lint
	cargo test $(EVERYTHING) --no-fail-fast -- $(ONLY)

acceptance: build
	cargo build --locked --release
	e2e/acceptance.sh $(or $(CARGO_TARGET_DIR),target) $(or $(ONLY),cluster:: acceptance::)

chaos: build
	CHANGEFEED_SEED=$${CHANGEFEED_SEED:-$$(date +%s)} CHANGEFEED_FAULTS='$(ONLY)' \
		cargo test $(EVERYTHING) --test e2e -- --ignored faults::chaos::

matrix: build
	CHANGEFEED_MATRIX=1 cargo test $(EVERYTHING) --test e2e -- $(or $(ONLY),every_server servers:: --skip faults::)

scale: build
	cargo build --locked --release --package changefeed-worker
	CHANGEFEED_BIN_DIR=$(BIN)/../release cargo test $(EVERYTHING) --test e2e -- \
		--ignored --nocapture --test-threads=1 $(or $(ONLY),scale::) 2>$(BIN)/scale.log || { cat $(BIN)/scale.log; exit 1; }

bench: prerequisites
	cargo build --locked --release --package changefeed-worker --package changefeed-e2e \
		--bin changefeed-worker --bin changefeed-bench
	CHANGEFEED_BIN_DIR=$(BENCH_BIN) $(RELEASE)/changefeed-bench --out $(dir $(RELEASE))bench $(ONLY) $(BENCH)

microbench:
	cargo bench --locked --package changefeed-mysql-binlog --package changefeed-codecs --features criterion \
		--bench decode --bench encode -- $(ONLY)

fuzz: prerequisites
	$(FUZZ)/run.sh $(FUZZ_SECONDS) $(or $(ONLY),$(basename $(notdir $(wildcard $(FUZZ)/src/bin/*.rs))))

lint: linters build
	cargo fmt --all --check
	cargo fmt --manifest-path $(FUZZ)/Cargo.toml --check
	cargo clippy $(EVERYTHING) --all-targets -- -D warnings
# As `cargo install` has it: without the features that only other packages ask for.
	cargo check --locked --package changefeed-worker
	$(BIN)/changefeed-tool shellcheck $(SCRIPTS)
	$(BIN)/changefeed-tool actionlint -shellcheck "$$($(BIN)/changefeed-tool --path shellcheck)" .github/workflows/*.yaml
	$(BIN)/changefeed-tool helm lint --strict charts/changefeed
	$(BIN)/changefeed-tool cargo-deny --locked --workspace check licenses bans sources

build: prerequisites
	cargo build $(EVERYTHING) --all-targets

crd:
	cargo run --locked --package changefeed-crds --example crdgen

image:
	@test -n '$(BUILDER)' || { echo 'Install Docker, Podman or Buildah to build the image.' >&2; exit 1; }
	$(BUILDER) build -f charts/image/Dockerfile -t $(IMAGE) .

# Only Linux builds the worker here, and only the tests need git and micromamba.
dist: $(if $(BINARIES),,$(if $(filter Linux,$(shell uname)),toolchain))
	rm -rf dist
	charts/dist.sh dist $(PARTS)

linters: prerequisites
	@cargo fmt --version >/dev/null 2>&1 && cargo clippy --version >/dev/null 2>&1 \
	|| { echo 'rustfmt or clippy is missing: rustup component add rustfmt clippy' >&2; exit 1; }

prerequisites toolchain:
	@missing=0; need() { command -v "$$1" >/dev/null || { echo "$$1 is missing: $$2" >&2; missing=1; }; }; \
	need cargo 'install Rust, with rustup for example.'; \
	need '$(firstword $(CC))' 'install a C toolchain, such as the package build-essential.'; \
	need '$(firstword $(CXX))' 'install a C toolchain with its C++ compiler, which librdkafka needs.'; \
	if [ -z "$$OPENSSL_DIR" ]; then \
		need pkg-config 'install the package pkg-config; the build finds OpenSSL with it.'; \
		pkg-config --exists openssl 2>/dev/null \
		|| { echo "OpenSSL's headers are missing: install libssl-dev (Debian) or openssl-devel (Fedora), or set OPENSSL_DIR." >&2; missing=1; }; \
	fi; \
	if [ $@ = prerequisites ]; then \
		need git 'install it.'; \
		need micromamba 'install it; it fetches MySQL, Java and Kubernetes for the demo and the tests.'; \
	fi; \
	exit $$missing
