# Portability: one build for glibc 2.17, tested in hosts that run on each glibc's own loader; aarch64 under qemu-user.

.PHONY: portable test-glibc test-glibc-system test-newest-glibc test-aarch64 test-musl
CONDA_TARGET := $(shell uname -m)-conda-linux-gnu
TOOLCHAIN = $(abspath $(DEPS))/toolchain
PORTABLE = $(BUILD)/portable
SYSROOT = $(abspath $(DEPS))/glibc-$*/$(CONDA_TARGET)/sysroot
ARM64 = $(abspath $(DEPS))/arm64/usr
NEWEST_GLIBC = $(abspath $(DEPS))/newest-glibc/usr/lib/$(shell uname -m)-linux-gnu
QEMU = qemu-aarch64 -L /usr/aarch64-linux-gnu
testing = TEST_LIBRARY=$(1)/libquietlog.so TEST_COMMAND=$(1)/quietlog

# The stamp is a copy of the script that fetched the folder, as a folder that CI restores may have any date.
$(DEPS)/%/fetched: FORCE
	@cmp -s scripts/fetch-dependency $@ || scripts/fetch-dependency $(@D)

portable: $(DEPS)/toolchain/fetched ## both binaries for glibc 2.17 and later, in build/portable; needs micromamba
	$(MAKE) BUILD=$(PORTABLE) CC=$(TOOLCHAIN)/bin/$(CONDA_TARGET)-gcc CPPFLAGS=-I$(TOOLCHAIN)/include \
		PCRE2_LIBS=$(TOOLCHAIN)/lib/libpcre2-8.a ZLIB_LIBS=$(TOOLCHAIN)/lib/libz.a all

test-glibc: test-glibc-2.17 test-glibc-2.28 test-glibc-2.39 test-glibc-system ## the portable build on each glibc

test-glibc-system test-glibc-$(lastword $(shell getconf GNU_LIBC_VERSION)): portable hosts $(call tests_in,preload)
	$(MAKE) $(call testing,$(PORTABLE)) test-preload

# RPATH, unlike RUNPATH, also serves the preloaded library's own needs.
test-glibc-%: portable $(DEPS)/glibc-%/fetched $(call tests_in,preload)
	$(MAKE) $(call testing,$(PORTABLE)) HOST_DIR=$(PORTABLE)/hosts-$* \
		HOST_CC=$(TOOLCHAIN)/bin/$(CONDA_TARGET)-gcc HOST_CXX=$(TOOLCHAIN)/bin/$(CONDA_TARGET)-g++ \
		HOST_LDFLAGS="--sysroot=$(SYSROOT) -Wl,--disable-new-dtags,-rpath,$(SYSROOT)/lib64:$(TOOLCHAIN)/lib \
		-Wl,--dynamic-linker=$$(echo $(SYSROOT)/lib64/ld-linux-*)" test-preload

test-newest-glibc: all $(DEPS)/newest-glibc/fetched $(call tests_in,preload) ## the preload tests on Debian unstable's glibc
	$(MAKE) HOST_DIR=$(BUILD)/hosts-newest-glibc HOST_LDFLAGS="-Wl,--disable-new-dtags,-rpath,$(NEWEST_GLIBC) \
		-Wl,--dynamic-linker=$$(echo $(NEWEST_GLIBC)/ld-linux-*)" test-preload

test-aarch64: $(DEPS)/arm64/fetched $(call tests_in,preload) ## the unit and preload tests under qemu-user
	$(MAKE) BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc CPPFLAGS=-I$(ARM64)/include \
		LDFLAGS='-L$(ARM64)/lib/aarch64-linux-gnu' \
		TEST_EMULATOR='$(QEMU) -E LD_LIBRARY_PATH=$(ARM64)/lib/aarch64-linux-gnu' all test-unit
	$(MAKE) $(call testing,$(BUILD)/aarch64) HOST_DIR=$(BUILD)/aarch64/hosts \
		HOST_CC=aarch64-linux-gnu-gcc HOST_CXX=aarch64-linux-gnu-g++ TEST_EMULATOR='$(QEMU)' test-preload

test-musl: $(TEST_LIBRARY) ## that a musl program which inherits LD_PRELOAD still runs
	tests/portability/musl $(TEST_LIBRARY)
