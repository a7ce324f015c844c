# `make help` lists the targets.

BUILD ?= build
CFLAGS ?= -O2 -g
LTO ?= -flto=auto
PREFIX ?= /usr/local
# Static and hidden, so that a host's own PCRE2 and this one never meet. SYSTEM_PCRE2=1 links the shared one.
PCRE2_LIBS ?= $(if $(filter 1,$(SYSTEM_PCRE2)),-lpcre2-8,-l:libpcre2-8.a)
# The same for zlib, and SYSTEM_ZLIB=1.
ZLIB_LIBS ?= $(if $(filter 1,$(SYSTEM_ZLIB)),-lz,-l:libz.a)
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

sources_of = $(wildcard $(foreach layer,$(1),src/$(layer)/*.c src/$(layer)/*.S src/$(layer)/*/*.c))
objects_of = $(patsubst src/%,$(BUILD)/obj/%.o,$(call sources_of,$(1)))
# Without LTO: each unit test would otherwise optimise the whole engine again as it links.
PLAIN := $(BUILD)/$(if $(LTO),plain,obj)
plain_objects_of = $(patsubst src/%,$(PLAIN)/%.o,$(call sources_of,$(1)))
FILTER_LAYERS := base rules match line reading judge auto filter cause
RUNTIME_LAYERS := $(FILTER_LAYERS) sys job shm process config folder output lifecycle
PACKS := $(sort $(wildcard rules/*.rules))
PACK_OBJECTS := $(BUILD)/obj/packs-lean.o $(BUILD)/obj/packs-whole.o

# All that is compiled depends on these, as any of them may set its flags.
RECIPES := Makefile $(wildcard scripts/make/*.mk)

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all man clean help FORCE

all: $(BUILD)/libquietlog.so $(BUILD)/quietlog ## the library and the command

$(BUILD)/obj/%.o: src/% $(RECIPES)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/plain/%.o: src/% $(RECIPES)
	@mkdir -p $(@D)
	$(COMPILE) -fno-lto -DQL_CHECKED -c $< -o $@

$(BUILD)/obj/packs-%.o: $(PACKS) scripts/embed-packs rules $(RECIPES)
	@mkdir -p $(@D)
	scripts/embed-packs $* $(PACKS) > $(@:.o=.c)
	$(COMPILE) -fno-lto -c $(@:.o=.c) -o $@

$(BUILD)/exports.map: src/preload/exports.map.in src/preload/hooks.def $(RECIPES)
	@mkdir -p $(@D)
	$(CC) -E -P -x c -iquote src $< -o $@

# Renamed into place: writing over a library that is mapped crashes its hosts. Sorted sections put the QL_BULKY
# statics last; that and noseparate-code mean fewer mappings and page faults as each process starts.
$(BUILD)/libquietlog.so: $(call objects_of,preload $(RUNTIME_LAYERS)) $(PACK_OBJECTS) $(BUILD)/exports.map
	$(LINK) -shared -Wl,-soname,libquietlog.so,-z,nodelete,--exclude-libs,ALL,--version-script,$(BUILD)/exports.map \
		-Wl,--sort-section=name,-z,noseparate-code $(filter %.o,$^) $(PCRE2_LIBS) $(ZLIB_LIBS) -ldl -o $@.new
	mv -f $@.new $@

# Exports quietlog_is_the_command, by which a preloaded library knows to leave it alone.
$(BUILD)/quietlog: $(call objects_of,cli $(RUNTIME_LAYERS)) $(PACK_OBJECTS)
	$(LINK) -rdynamic $^ $(PCRE2_LIBS) $(ZLIB_LIBS) -ldl -o $@

# The command finds the library in ../lib. Only another place is compiled in, so a new PREFIX rebuilds nothing.
UNUSUAL_LIBDIR = $(or $(LIBDIR),$(if $(BINDIR),$(PREFIX)/lib))
$(call objects_of,cli): PROJECT_CPPFLAGS += $(if $(UNUSUAL_LIBDIR),-DQL_LIBDIR='"$(UNUSUAL_LIBDIR)"')
$(call objects_of,cli): $(BUILD)/libdir
$(BUILD)/libdir: FORCE
	@mkdir -p $(@D)
	@echo '$(UNUSUAL_LIBDIR)' | cmp -s - $@ || echo '$(UNUSUAL_LIBDIR)' > $@

man: $(BUILD)/man/quietlog.1 $(BUILD)/man/quietlog-rules.5 ## the man pages, in build/man; needs lowdown

$(BUILD)/man/%: scripts/man-page $(wildcard docs/*.md)
	@mkdir -p $(@D)
	scripts/man-page $* > $@

include $(addprefix scripts/make/,test.mk sanitize.mk portable.mk bench.mk lint.mk package.mk)

# Installing.

.PHONY: install install-portable uninstall
export PREFIX DESTDIR BINDIR LIBDIR INCLUDEDIR DATADIR

install: all ## into PREFIX (/usr/local), under DESTDIR if that is set
	@scripts/install-files install $(BUILD)

install-portable: portable ## the same with the portable build, which needs no compiler on the machine
	@scripts/install-files install $(PORTABLE)

uninstall: ## removes what install put there
	@scripts/install-files uninstall $(BUILD)

clean: ## removes what was built or downloaded
	rm -rf $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z0-9.-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 18

-include $(wildcard $(foreach depth,* */* */*/* */*/*/*,$(BUILD)/obj/$(depth).d $(BUILD)/plain/$(depth).d))
