# `make help` lists the targets.

BUILD ?= build
CFLAGS ?= -O2 -g
LTO ?= -flto=auto
PREFIX ?= /usr/local
# Static and hidden, so that a host's own PCRE2 and this one never meet. SYSTEM_PCRE2=1 links the shared one.
PCRE2_LIBS ?= $(if $(filter 1,$(SYSTEM_PCRE2)),-lpcre2-8,-l:libpcre2-8.a)
# Where downloaded toolchains and sysroots are kept.
DEPS ?= $(BUILD)/deps

VERSION := $(shell sed -n 's/.*QL_VERSION "\(.*\)"/\1/p' src/base/version.h)
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef $(WERROR)
# Fortified calls would stop the library from loading into a musl program that inherits LD_PRELOAD.
PROJECT_CPPFLAGS := -D_GNU_SOURCE -U_FORTIFY_SOURCE -iquote src -iquote include
COMPILE = $(CC) -std=gnu11 $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) -fPIC -fvisibility=hidden -fno-plt \
	-fasynchronous-unwind-tables -ffunction-sections -fdata-sections $(LTO) $(CFLAGS) -MMD -MP
# Old glibc keeps threads and dlsym in libraries of their own. Lazy binding would need kilobytes of a host's stack.
LINK = $(CC) $(LTO) $(CFLAGS) $(LDFLAGS) -pthread -static-libgcc -Wl,-z,now,-z,relro,--gc-sections,--as-needed

sources_of = $(wildcard $(foreach layer,$(1),src/$(layer)/*.c src/$(layer)/*.S))
objects_of = $(patsubst src/%,$(BUILD)/obj/%.o,$(call sources_of,$(1)))
# Without LTO: each unit test would otherwise optimise the whole engine again as it links.
PLAIN := $(BUILD)/$(if $(LTO),plain,obj)
plain_objects_of = $(patsubst src/%,$(PLAIN)/%.o,$(call sources_of,$(1)))
ENGINE_LAYERS := base rules match engine
RUNTIME_LAYERS := $(ENGINE_LAYERS) sys run runtime
PACKS := $(sort $(wildcard rules/*.rules))
PACK_OBJECTS := $(BUILD)/obj/packs-lean.o $(BUILD)/obj/packs-whole.o

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean help FORCE

all: $(BUILD)/libquietlog.so $(BUILD)/quietlog ## the library and the command

$(BUILD)/obj/%.o: src/% Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/plain/%.o: src/% Makefile
	@mkdir -p $(@D)
	$(COMPILE) -fno-lto -c $< -o $@

$(BUILD)/obj/packs-%.o: $(PACKS) scripts/embed-packs rules Makefile
	@mkdir -p $(@D)
	scripts/embed-packs $* $(PACKS) > $(@:.o=.c)
	$(COMPILE) -fno-lto -c $(@:.o=.c) -o $@

$(BUILD)/exports.map: src/preload/exports.map.in src/preload/hooks.def
	@mkdir -p $(@D)
	$(CC) -E -P -x c -iquote src $< -o $@

# Renamed into place: writing over a library that is mapped crashes its hosts. Sorted sections put the QL_BULKY
# statics last; that and noseparate-code mean fewer mappings and page faults as each process starts.
$(BUILD)/libquietlog.so: $(call objects_of,preload $(RUNTIME_LAYERS)) $(PACK_OBJECTS) $(BUILD)/exports.map
	$(LINK) -shared -Wl,-soname,libquietlog.so,-z,nodelete,--exclude-libs,ALL,--version-script,$(BUILD)/exports.map \
		-Wl,--sort-section=name,-z,noseparate-code $(filter %.o,$^) $(PCRE2_LIBS) -ldl -o $@.new
	mv -f $@.new $@

# Exports quietlog_is_the_command, by which a preloaded library knows to leave it alone.
$(BUILD)/quietlog: $(call objects_of,cli $(RUNTIME_LAYERS)) $(PACK_OBJECTS)
	$(LINK) -rdynamic $^ $(PCRE2_LIBS) -ldl -o $@

# The command finds the library in ../lib. Only another place is compiled in, so a new PREFIX rebuilds nothing.
UNUSUAL_LIBDIR = $(or $(LIBDIR),$(if $(BINDIR),$(PREFIX)/lib))
$(call objects_of,cli): PROJECT_CPPFLAGS += $(if $(UNUSUAL_LIBDIR),-DQL_LIBDIR='"$(UNUSUAL_LIBDIR)"')
$(call objects_of,cli): $(BUILD)/libdir
$(BUILD)/libdir: FORCE
	@mkdir -p $(@D)
	@echo '$(UNUSUAL_LIBDIR)' | cmp -s - $@ || echo '$(UNUSUAL_LIBDIR)' > $@

# Tests. Each tests/*/*_test.c is a cmocka program; tests/hosts has the programs that they run.

tests_in = $(patsubst tests/%.c,$(BUILD)/tests/%,$(wildcard tests/$(1)/*_test.c))
helpers_in = $(patsubst tests/%,$(BUILD)/obj/tests/%.o,$(filter-out %_test.c,$(wildcard tests/$(1)/*.c)))
HOST_SOURCES := $(wildcard tests/hosts/*.c tests/hosts/*.cc)
HOST_DIR ?= $(BUILD)/tests/hosts
HOST_CC ?= $(CC)
HOST_CXX ?= $(CXX)
HOSTS := $(patsubst tests/hosts/lib%.c,$(HOST_DIR)/lib%.so,$(filter tests/hosts/lib%.c,$(HOST_SOURCES))) \
	$(patsubst tests/hosts/%,$(HOST_DIR)/%,$(basename $(filter-out tests/hosts/lib%.c,$(HOST_SOURCES))))
HOST_FLAGS = -D_GNU_SOURCE -iquote include -O1 -g -fno-builtin -fPIC -pthread -Wall -Wextra $(WERROR) $(HOST_LDFLAGS)
# A host's first line may ask for more: /* link: -static */
host_extras = $(shell sed -n '1s|^/\* link: \(.*\) \*/$$|\1|p' $(1))
TEST_LIBRARY ?= $(BUILD)/libquietlog.so
TEST_COMMAND ?= $(BUILD)/quietlog
TEST_FRAMEWORKS ?= $(BUILD)/frameworks
TEST_ENV = TEST_SOURCE='$(CURDIR)' TEST_LIBRARY='$(abspath $(TEST_LIBRARY))' TEST_COMMAND='$(abspath $(TEST_COMMAND))' \
	TEST_HOSTS='$(abspath $(HOST_DIR))' TEST_FRAMEWORKS='$(abspath $(TEST_FRAMEWORKS))'
run_each = @failed=; for test in $(or $(1),$(error $@ has no tests)); do \
	$(TEST_ENV) $(2) $$test || failed="$$failed $$test"; done; [ -z "$$failed" ] || { echo "FAILED:$$failed"; exit 1; }

$(BUILD)/obj/tests/%.o: tests/% Makefile
	@mkdir -p $(@D)
	$(COMPILE) -fno-lto -iquote tests -c $< -o $@

$(BUILD)/tests/unit/%_test: $(BUILD)/obj/tests/unit/%_test.c.o $(call helpers_in,unit) \
		$(call plain_objects_of,$(RUNTIME_LAYERS)) $(PACK_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) $^ $(PCRE2_LIBS) -lcmocka -ldl -o $@

$(BUILD)/tests/%_test: $(BUILD)/obj/tests/%_test.c.o $(call helpers_in,support)
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka -lutil -o $@

$(HOST_DIR)/lib%.so: tests/hosts/lib%.c
	@mkdir -p $(@D)
	$(HOST_CC) -std=gnu11 $(HOST_FLAGS) -shared $< -o $@

$(HOST_DIR)/%: tests/hosts/%.c $(wildcard tests/hosts/*.h) | $(filter %.so,$(HOSTS))
	@mkdir -p $(@D)
	$(HOST_CC) -std=gnu11 $(HOST_FLAGS) $< -L$(@D) -Wl,-rpath,'$$ORIGIN' $(call host_extras,$<) -ldl -lutil -o $@

$(HOST_DIR)/%: tests/hosts/%.cc $(wildcard tests/hosts/*.h)
	@mkdir -p $(@D)
	$(HOST_CXX) -std=c++14 $(HOST_FLAGS) $< $(call host_extras,$<) -o $@

.PHONY: hosts test-programs test test-unit test-preload test-cli test-packs test-docs test-frameworks
hosts: $(HOSTS)

test-programs: all hosts $(foreach group,unit preload cli,$(call tests_in,$(group)))

test: test-unit test-preload test-cli test-packs test-docs ## the quick tests, each also a target: test-unit, ...

test-unit: $(call tests_in,unit)
	$(call run_each,$^,$(TEST_EMULATOR))

test-preload: $(call tests_in,preload)
test-cli: $(call tests_in,cli)
test-frameworks: $(call tests_in,frameworks) ## real PyTorch and TensorFlow, after scripts/install-frameworks
test-preload test-cli test-frameworks: $(TEST_LIBRARY) $(TEST_COMMAND) hosts
	$(call run_each,$(filter %_test,$^))

test-packs: all
	$(BUILD)/quietlog check $(PACKS)

test-docs: all
	tests/docs/run-examples $(BUILD) README.md docs/*.md
	tests/docs/man-matches-help $(BUILD)/quietlog docs/man/quietlog.1

# Sanitizers and fuzzers. Each has a build of its own, inside this one.

.PHONY: test-asan test-tsan races fuzz fuzzers
sanitized = BUILD=$(BUILD)/$(1) CC=clang LTO= CFLAGS='-O1 -g -fsanitize=$(2) -fno-sanitize-recover=all'
FUZZERS := $(patsubst tests/%.c,$(BUILD)/tests/%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 600
comma := ,

test-asan: ## the unit tests under AddressSanitizer and UndefinedBehaviorSanitizer
	$(MAKE) $(call sanitized,asan,address$(comma)undefined) test-unit

test-tsan: ## the threaded unit tests, and the library in a threaded host, under ThreadSanitizer
	$(MAKE) $(call sanitized,tsan,thread) races

races: $(BUILD)/tests/unit/limit_test $(BUILD)/tests/unit/prefilter_test $(BUILD)/libquietlog.so $(BUILD)/tests/crowd
	$(call run_each,$(filter %_test,$^))
	tests/races/run $(BUILD)/libquietlog.so $(BUILD)/tests/crowd

$(BUILD)/tests/crowd: $(BUILD)/obj/tests/races/crowd.c.o
	@mkdir -p $(@D)
	$(LINK) $^ -ldl -o $@

fuzz: ## each libFuzzer target for FUZZ_SECONDS
	$(MAKE) $(call sanitized,fuzz,fuzzer-no-link$(comma)address$(comma)undefined) fuzzers

fuzzers: $(FUZZERS:=.run)

$(BUILD)/tests/fuzz/%_fuzz: $(BUILD)/obj/tests/fuzz/%_fuzz.c.o $(call objects_of,$(ENGINE_LAYERS)) $(PACK_OBJECTS) \
		$(foreach helper,heap parsed rig,$(BUILD)/obj/tests/unit/$(helper).c.o)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $^ $(PCRE2_LIBS) -o $@

$(BUILD)/tests/fuzz/%.run: $(BUILD)/tests/fuzz/% FORCE
	@mkdir -p $<.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=600 -timeout=30 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
		-dict=tests/fuzz/$*.dict -artifact_prefix=$<- $<.corpus rules

# Portability: one build for glibc 2.17, tested in hosts that run on each glibc's own loader; aarch64 under qemu-user.

.PHONY: portable test-glibc test-glibc-system test-aarch64 test-musl
CONDA_TARGET := $(shell uname -m)-conda-linux-gnu
TOOLCHAIN = $(abspath $(DEPS))/toolchain
PORTABLE = $(BUILD)/portable
SYSROOT = $(abspath $(DEPS))/glibc-$*/$(CONDA_TARGET)/sysroot
ARM64 = $(abspath $(DEPS))/arm64/usr
QEMU = qemu-aarch64 -L /usr/aarch64-linux-gnu
testing = TEST_LIBRARY=$(1)/libquietlog.so TEST_COMMAND=$(1)/quietlog

$(DEPS)/%/fetched: scripts/fetch-dependency
	scripts/fetch-dependency $(@D)

portable: $(DEPS)/toolchain/fetched ## both binaries for glibc 2.17 and later, in build/portable; needs micromamba
	$(MAKE) BUILD=$(PORTABLE) CC=$(TOOLCHAIN)/bin/$(CONDA_TARGET)-gcc CPPFLAGS=-I$(TOOLCHAIN)/include \
		PCRE2_LIBS=$(TOOLCHAIN)/lib/libpcre2-8.a all

test-glibc: test-glibc-2.17 test-glibc-2.28 test-glibc-2.39 test-glibc-system ## the portable build on each glibc

test-glibc-system test-glibc-$(lastword $(shell getconf GNU_LIBC_VERSION)): portable hosts $(call tests_in,preload)
	$(MAKE) $(call testing,$(PORTABLE)) test-preload

# RPATH, unlike RUNPATH, also serves the preloaded library's own needs.
test-glibc-%: portable $(DEPS)/glibc-%/fetched $(call tests_in,preload)
	$(MAKE) $(call testing,$(PORTABLE)) HOST_DIR=$(PORTABLE)/hosts-$* \
		HOST_CC=$(TOOLCHAIN)/bin/$(CONDA_TARGET)-gcc HOST_CXX=$(TOOLCHAIN)/bin/$(CONDA_TARGET)-g++ \
		HOST_LDFLAGS="--sysroot=$(SYSROOT) -Wl,--disable-new-dtags,-rpath,$(SYSROOT)/lib64:$(TOOLCHAIN)/lib \
		-Wl,--dynamic-linker=$$(echo $(SYSROOT)/lib64/ld-linux-*)" test-preload

test-aarch64: $(DEPS)/arm64/fetched $(call tests_in,preload) ## the unit and preload tests under qemu-user
	$(MAKE) BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc CPPFLAGS=-I$(ARM64)/include \
		LDFLAGS='-L$(ARM64)/lib/aarch64-linux-gnu' \
		TEST_EMULATOR='$(QEMU) -E LD_LIBRARY_PATH=$(ARM64)/lib/aarch64-linux-gnu' all test-unit
	$(MAKE) $(call testing,$(BUILD)/aarch64) HOST_DIR=$(BUILD)/aarch64/hosts \
		HOST_CC=aarch64-linux-gnu-gcc HOST_CXX=aarch64-linux-gnu-g++ TEST_EMULATOR='$(QEMU)' test-preload

test-musl: $(TEST_LIBRARY) ## that a musl program which inherits LD_PRELOAD still runs
	tests/portability/musl $(TEST_LIBRARY)

# Benchmarks. bench.c drives the other programs there.

.PHONY: bench
BENCH_DIR := $(BUILD)/tests/bench
BENCH_PROGRAMS := $(patsubst tests/%,$(BUILD)/tests/%, \
	$(basename $(patsubst tests/bench/lib%.c,tests/bench/lib%.so.c,$(wildcard tests/bench/*.c tests/bench/*.cc))))
BENCH_FLAGS = -D_GNU_SOURCE -O2 -g -pthread -Wall -Wextra $(WERROR)

bench: all $(BENCH_PROGRAMS) ## times programs with and without quietlog; ONLY=WORD picks rows
	@$(TEST_ENV) BENCH_DIR='$(abspath $(BENCH_DIR))' $(BENCH_DIR)/bench $(if $(ONLY),'$(ONLY)')

$(BENCH_DIR)/lib%.so: tests/bench/lib%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(BENCH_FLAGS) -fPIC -shared $< -ldl -o $@

$(BENCH_DIR)/%: tests/bench/%.c $(wildcard tests/bench/*.h)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(BENCH_FLAGS) $< -o $@

$(BENCH_DIR)/%: tests/bench/%.cc
	@mkdir -p $(@D)
	$(CXX) -std=c++14 $(BENCH_FLAGS) $< -o $@

# Lint.

.PHONY: lint lint-format lint-tidy lint-shell lint-man lint-structure format
CODE = $(wildcard include/*.h $(foreach kind,c cc h,src/*/*.$(kind) tests/*/*.$(kind) scripts/*.$(kind)))
SCRIPTS = $(shell grep -rlE '^.!/bin/(ba)?sh' .ci scripts tests) scripts/completion/quietlog.bash

lint: lint-format lint-shell lint-man lint-structure lint-tidy ## style, static analysis, the layers and the exports

lint-format:
	clang-format --dry-run -Werror $(CODE)

lint-shell:
	shellcheck $(SCRIPTS)
	zsh -n scripts/completion/quietlog.zsh

lint-man:
	cd docs/man && mandoc -T lint *

lint-structure: $(call plain_objects_of,$(RUNTIME_LAYERS) preload cli) $(BUILD)/libquietlog.so
	scripts/check-layers $(PLAIN)
	scripts/check-exports $(BUILD)/libquietlog.so

lint-tidy: $(patsubst %,$(BUILD)/tidy/%.passed,$(filter-out %.h,$(CODE)))

# One file a run: given several, clang-tidy 14 loses track of va_start.
$(BUILD)/tidy/%.passed: % $(filter %.h,$(CODE)) .clang-tidy tests/.clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- -std=$(if $(filter %.cc,$<),c++14,gnu11) $(PROJECT_CPPFLAGS) -iquote tests \
		-fno-caret-diagnostics
	@touch $@

format: ## rewrites the code in the project's style
	clang-format -i $(CODE)

# Installing and packaging.

.PHONY: install install-portable uninstall dist test-install
export PREFIX DESTDIR BINDIR LIBDIR INCLUDEDIR DATADIR

install: all ## into PREFIX (/usr/local), under DESTDIR if that is set
	@scripts/install-files install $(BUILD)

install-portable: portable ## the same with the portable build, which needs no compiler on the machine
	@scripts/install-files install $(PORTABLE)

uninstall: ## removes what install put there
	@scripts/install-files uninstall $(BUILD)

dist: portable ## a tarball and a .deb, in build/dist; needs micromamba
	rm -rf $(BUILD)/dist
	scripts/package $(VERSION) $(PORTABLE) $(TOOLCHAIN)/share/doc/pcre2/LICENCE* $(BUILD)/dist

test-install: dist ## installs from the tarball, the .deb and a clone, and uses each
	tests/install/run $(BUILD)/dist/* clone

clean: ## removes what was built or downloaded
	rm -rf $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z0-9.-]*\):.*## /\1\t/p' Makefile | expand -t 18

-include $(wildcard $(BUILD)/obj/*.d $(BUILD)/obj/*/*.d $(BUILD)/plain/*/*.d $(BUILD)/obj/tests/*/*.d)
