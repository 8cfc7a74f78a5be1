# `make demo` and `make test` install their own dependencies. CONTRIBUTING.md describes the other targets.

CORPORA ?= ../shared/corpora
DATA ?= ../shared/training

GSTREAMER_PREFIX := $(shell pkg-config --variable=prefix gstreamer-1.0 2>/dev/null || echo /usr)
PREFIX ?= $(GSTREAMER_PREFIX)

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
RELEASE := $(TARGET)/release
RECORDINGS := /usr/share/pocketsphinx/test/data
# The tools of two virtual environments. That of `evaluation` is several gigabytes, because it includes PyTorch.
TEST_BIN := $(TARGET)/python/tests/bin
EVALUATION_BIN := $(TARGET)/python/evaluation/bin
# Selects the plugin and the command in the build directory instead of the installed ones.
IN_TREE := GST_PLUGIN_PATH=$(TARGET)/plugin PATH=$(RELEASE):$$PATH

# GStreamer searches its own prefix and the user's data directory. Any other directory needs GST_PLUGIN_PATH.
ifeq ($(PREFIX),$(GSTREAMER_PREFIX))
PLUGINDIR ?= $(shell pkg-config --variable=pluginsdir gstreamer-1.0)
else ifeq ($(PREFIX),$(HOME)/.local)
PLUGINDIR ?= $(PREFIX)/share/gstreamer-1.0/plugins
else
PLUGINDIR ?= $(PREFIX)/lib/gstreamer-1.0
PRINT_PLUGIN_PATH := @echo "For GStreamer to find the plugin: export GST_PLUGIN_PATH=$(PLUGINDIR)"
endif
SHARE := $(DESTDIR)$(PREFIX)/share

.PHONY: build packages wheel demo test test-pytorch lint docs install uninstall deb accuracy delay bench bench-python bench-asr bench-scaling soak fuzz weights detector-weights phones-weights

build: packages
	cargo build --release --locked --workspace
	@mkdir -p $(TARGET)/plugin && ln -sf $(RELEASE)/libgstspeechseg.so $(TARGET)/plugin/

packages:
	@command -v cargo >/dev/null || { echo "Rust 1.100 or later is required: see https://rustup.rs"; exit 1; }
	@scripts/install-packages build-essential pkg-config libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev \
		gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good \
		libavformat-dev libavcodec-dev libavutil-dev libswresample-dev libclang-dev

# One virtual environment per requirements file.
$(TARGET)/python/%/ready: %/requirements.txt
	@scripts/install-packages python3-venv
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile --no-deps --requirement $<
	@touch $@

$(TARGET)/python/evaluation/ready: tests/requirements.txt training/requirements.txt

# Builds the Python package, and installs it for the evaluation scripts.
wheel: $(TARGET)/python/evaluation/ready
	$(EVALUATION_BIN)/maturin build --release --out $(TARGET)/wheels/release
	$(EVALUATION_BIN)/pip install --quiet --force-reinstall --no-deps $(TARGET)/wheels/release/speechseg-*.whl

demo: build
	@scripts/install-packages pocketsphinx-testdata
	@mkdir -p demo && cp $(RECORDINGS)/librivox/*-0870.wav demo/talk.wav
	cd demo && $(IN_TREE) gst-launch-1.0 -q filesrc location=talk.wav ! decodebin ! audioconvert ! \
		vadfilter ! phonesegmenter ! hfccextract ! speechsegsink location=talk.TextGrid
	cd demo && $(IN_TREE) gst-launch-1.0 -q filesrc location=talk.wav ! decodebin ! audioconvert ! \
		vadfilter mode=drop ! wavenc ! filesink location=speech.wav
	@echo "Open demo/talk.wav with demo/talk.TextGrid in Praat. demo/speech.wav contains only the speech."

test: packages $(TARGET)/python/tests/ready
	@scripts/install-packages pocketsphinx-testdata praat ffmpeg sox libsox-fmt-base \
		gstreamer1.0-plugins-bad gstreamer1.0-plugins-ugly gstreamer1.0-libav \
		python3-gi python3-numpy gir1.2-gst-plugins-base-1.0
	cargo build --locked --workspace --lib --examples
	G_DEBUG=fatal-warnings SPEECHSEG_PYTHON=$(TEST_BIN)/python cargo test --locked --workspace --no-fail-fast
	$(TEST_BIN)/maturin build --profile dev --out $(TARGET)/wheels/debug
	$(TEST_BIN)/pip install --quiet --force-reinstall --no-deps $(TARGET)/wheels/debug/speechseg-*.whl
	SPEECHSEG=$(TARGET)/debug/speechseg $(TEST_BIN)/pytest --quiet

# The tests of the training code, and of the manifests in Lhotse.
test-pytorch: packages $(TARGET)/python/evaluation/ready
	@scripts/install-packages pocketsphinx-testdata ffmpeg sox
	cargo build --locked --workspace --lib
	cd training && CARGO_TARGET_DIR=$(TARGET) SPEECHSEG_PROFILE=debug $(EVALUATION_BIN)/python -m pytest --quiet tests
	SPEECHSEG_PYTHON=$(EVALUATION_BIN)/python cargo test --locked --workspace --test command -- --ignored lhotse

lint: packages $(TARGET)/python/evaluation/ready
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --features speechseg-python/bindings -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --workspace --no-deps
	for crate in evaluation/peers fuzz; do \
		cargo fmt --manifest-path $$crate/Cargo.toml --check && \
		cargo clippy --locked --manifest-path $$crate/Cargo.toml --target-dir $(TARGET) --all-targets -- -D warnings || exit; \
	done
	$(EVALUATION_BIN)/ruff format --check
	$(EVALUATION_BIN)/ruff check
	$(EVALUATION_BIN)/mypy

docs: build
	$(RELEASE)/speechseg generate properties > docs/properties.md
	$(RELEASE)/speechseg generate cli-reference > docs/cli-reference.md

# Under sudo, cargo may not be on the PATH. The output of an earlier `make` is then installed.
install: $(if $(shell command -v cargo),build)
	install -Ds $(RELEASE)/libgstspeechseg.so -m 644 -t "$(DESTDIR)$(PLUGINDIR)"
	install -Ds $(RELEASE)/speechseg -t "$(DESTDIR)$(PREFIX)/bin"
	install -D README.md LICENSE-MIT LICENSE-APACHE training/CREDITS.md -m 644 -t "$(SHARE)/doc/speechseg"
	install -m 644 crates/eval/data/*LICENSE* "$(SHARE)/doc/speechseg/LICENSE-PanPhon"
	install -d "$(SHARE)/bash-completion/completions" "$(SHARE)/zsh/site-functions" "$(SHARE)/fish/vendor_completions.d"
	$(RELEASE)/speechseg generate man "$(SHARE)/man/man1"
	$(RELEASE)/speechseg generate completions bash > "$(SHARE)/bash-completion/completions/speechseg"
	$(RELEASE)/speechseg generate completions zsh > "$(SHARE)/zsh/site-functions/_speechseg"
	$(RELEASE)/speechseg generate completions fish > "$(SHARE)/fish/vendor_completions.d/speechseg.fish"
	$(PRINT_PLUGIN_PATH)

uninstall:
	rm -rf "$(DESTDIR)$(PLUGINDIR)/libgstspeechseg.so" "$(DESTDIR)$(PREFIX)/bin/speechseg" "$(SHARE)/doc/speechseg" \
		"$(SHARE)"/man/man1/speechseg.1 "$(SHARE)"/man/man1/speechseg-*.1 "$(SHARE)/bash-completion/completions/speechseg" \
		"$(SHARE)/zsh/site-functions/_speechseg" "$(SHARE)/fish/vendor_completions.d/speechseg.fish"

deb: build
	rm -rf $(TARGET)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(TARGET)/deb/tree
	scripts/make-deb $(TARGET)/deb/tree $(TARGET)/deb

accuracy: build wheel
	@scripts/install-packages praat sox
	$(IN_TREE) python3 evaluation/accuracy.py "$(CORPORA)" $(TARGET)/accuracy
	$(IN_TREE) python3 evaluation/phone_classes.py "$(CORPORA)/timit" $(TARGET)/accuracy/classes
	$(IN_TREE) PYTHONPATH=training $(EVALUATION_BIN)/python evaluation/vad.py "$(CORPORA)" $(TARGET)/accuracy/vad
	$(EVALUATION_BIN)/python evaluation/crosstalk.py "$(CORPORA)"

delay: build
	@scripts/install-packages python3-gi gir1.2-gstreamer-1.0
	$(IN_TREE) /usr/bin/python3 evaluation/delay.py "$(CORPORA)/timit" $(TARGET)/delay

bench: build $(TARGET)/python/evaluation/ready
	@scripts/install-packages pocketsphinx-testdata gstreamer1.0-plugins-bad
	cargo build --release --locked --manifest-path evaluation/peers/Cargo.toml --target-dir $(TARGET) --examples
	$(IN_TREE) $(EVALUATION_BIN)/python evaluation/speed.py $(RECORDINGS)/librivox $(RELEASE)/examples/peers

bench-python: wheel
	$(EVALUATION_BIN)/python evaluation/python_speed.py "$(CORPORA)"

bench-asr: build wheel
	$(IN_TREE) $(EVALUATION_BIN)/python evaluation/asr.py "$(CORPORA)" $(TARGET)/asr

bench-scaling: build
	@scripts/install-packages pocketsphinx-testdata
	$(IN_TREE) python3 evaluation/scaling.py $(RECORDINGS)/librivox/*-0870.wav $(TARGET)/scaling

SOAK := G_DEBUG=fatal-warnings cargo test --release --locked --workspace --test elements
VALGRIND := valgrind --error-exitcode=1 --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite \
	--suppressions=/usr/share/glib-2.0/valgrind/glib.supp --suppressions=tests/glib.supp
soak: packages
	@scripts/install-packages pocketsphinx-testdata valgrind
	$(SOAK) -- --ignored --nocapture --test-threads=1 --skip starts_and_stops
	GST_TRACERS=leaks G_SLICE=always-malloc $(SOAK) --config "target.'cfg(unix)'.runner='$(VALGRIND)'" -- --ignored starts_and_stops

# Only nightly Rust has the sanitizers, and the code under test has no `unsafe` for them to check.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/examples/*.rs)))
FUZZ_COVERAGE := level=4 inline-8bit-counters pc-table trace-compares
FUZZ_FLAGS := --cfg fuzzing -Cpasses=sancov-module $(addprefix -Cllvm-args=-sanitizer-coverage-,$(FUZZ_COVERAGE))
# `--target` keeps the instrumentation out of build scripts.
fuzz:
	for name in $(FUZZ_TARGETS); do \
		mkdir -p $(TARGET)/fuzz/corpus/$$name && \
		RUSTFLAGS="$(FUZZ_FLAGS)" cargo run --release --locked --manifest-path fuzz/Cargo.toml --example $$name \
			--target host-tuple --target-dir $(TARGET)/fuzz -- $(TARGET)/fuzz/corpus/$$name -dict=fuzz/words.dict \
			-artifact_prefix=$(TARGET)/fuzz/$$name- -max_total_time=$(FUZZ_SECONDS) -timeout=10 || exit; \
	done

weights: detector-weights phones-weights

detector-weights phones-weights: %-weights: $(TARGET)/python/training/ready
	cargo build --release --locked --package speechseg-training-features
	training/run $* $(TARGET)/python/training/bin/python "$(abspath $(DATA))" $(TARGET)/training
