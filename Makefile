# `make help` lists the targets.

BUILD ?= build
CFLAGS ?= -O2 -g
LTO ?= -flto=auto
# Static and hidden, so that a host's own PCRE2 and this one never meet.
PCRE2_LIBS ?= -l:libpcre2-8.a

VERSION := $(shell sed -n 's/.*QL_VERSION "\(.*\)"/\1/p' src/base/version.h)
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef $(WERROR)
PROJECT_CPPFLAGS := -D_GNU_SOURCE -iquote src -iquote include
COMPILE = $(CC) -std=gnu11 $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) -fPIC -fvisibility=hidden -fno-plt \
	-fasynchronous-unwind-tables -ffunction-sections -fdata-sections $(LTO) $(CFLAGS) -MMD -MP
# Old glibc keeps threads and dlsym in libraries of their own. Lazy binding would need kilobytes of a host's stack.
LINK = $(CC) $(LTO) $(CFLAGS) $(LDFLAGS) -pthread -static-libgcc -Wl,-z,now,-z,relro,--gc-sections,--as-needed

objects_of = $(patsubst src/%,$(BUILD)/obj/%.o,$(wildcard $(foreach layer,$(1),src/$(layer)/*.c src/$(layer)/*.S)))
PACKS := $(sort $(wildcard rules/*.rules))
ENGINE_OBJECTS := $(call objects_of,base rules match engine) $(BUILD)/obj/packs-lean.o $(BUILD)/obj/packs-whole.o
RUNTIME_OBJECTS := $(ENGINE_OBJECTS) $(call objects_of,sys run runtime)

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean help

all: $(BUILD)/libquietlog.so $(if $(wildcard src/cli/main.c),$(BUILD)/quietlog) ## the library and the command

$(BUILD)/obj/%.o: src/% Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/obj/packs-%.o: $(PACKS) scripts/embed-packs rules Makefile
	@mkdir -p $(@D)
	scripts/embed-packs $* $(PACKS) > $(@:.o=.c)
	$(COMPILE) -c $(@:.o=.c) -o $@

$(BUILD)/exports.map: src/preload/exports.map.in src/preload/hooks.def
	@mkdir -p $(@D)
	$(CC) -E -P -x c -iquote src $< -o $@

# Renamed into place: writing over a library that is mapped crashes its hosts.
$(BUILD)/libquietlog.so: $(call objects_of,preload) $(RUNTIME_OBJECTS) $(BUILD)/exports.map
	$(LINK) -shared -Wl,-soname,libquietlog.so,-z,nodelete,--exclude-libs,ALL,--version-script,$(BUILD)/exports.map \
		$(filter %.o,$^) $(PCRE2_LIBS) -ldl -o $@.new
	mv -f $@.new $@

$(BUILD)/quietlog: $(call objects_of,cli) $(RUNTIME_OBJECTS)
	$(LINK) -Wl,--export-dynamic-symbol=quietlog_is_the_command $^ $(PCRE2_LIBS) -ldl -o $@

# Tests. Each tests/{unit,preload,cli,frameworks}/*.c is a cmocka program; tests/hosts has the programs that they run.
tests_in = $(patsubst tests/%.c,$(BUILD)/tests/%,$(wildcard tests/$(1)/*_test.c))
helpers_in = $(patsubst tests/%,$(BUILD)/obj/tests/%.o,$(filter-out %_test.c,$(wildcard tests/$(1)/*.c)))
HOST_SOURCES := $(wildcard tests/hosts/*.c tests/hosts/*.cc)
HOST_DIR ?= $(BUILD)/tests/hosts
HOSTS := $(patsubst tests/hosts/lib%.c,$(HOST_DIR)/lib%.so,$(filter tests/hosts/lib%.c,$(HOST_SOURCES))) \
	$(patsubst tests/hosts/%,$(HOST_DIR)/%,$(basename $(filter-out tests/hosts/lib%.c,$(HOST_SOURCES))))
HOST_FLAGS = -D_GNU_SOURCE -iquote include -O1 -g -fno-builtin -fPIC -pthread -Wall -Wextra $(WERROR) $(HOST_LDFLAGS)
# A host's first line may ask for more: /* link: -static */
host_extras = $(shell sed -n '1s|^/\* link: \(.*\) \*/$$|\1|p' $(1))
TEST_LIBRARY ?= $(BUILD)/libquietlog.so
TEST_ENV = TEST_SOURCE=$(CURDIR) TEST_LIBRARY=$(abspath $(TEST_LIBRARY)) TEST_COMMAND=$(abspath $(BUILD)/quietlog) \
	TEST_HOSTS=$(abspath $(HOST_DIR))
run_each = @failed=; for test in $(1); do $(TEST_ENV) $$test || failed="$$failed $$test"; done; \
	[ -z "$$failed" ] || { echo "FAILED:$$failed"; exit 1; }

$(BUILD)/obj/tests/%.o: tests/% Makefile
	@mkdir -p $(@D)
	$(COMPILE) -fno-lto -iquote tests -c $< -o $@

$(BUILD)/tests/unit/%_test: $(BUILD)/obj/tests/unit/%_test.c.o $(call helpers_in,unit) $(RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) $^ $(PCRE2_LIBS) -lcmocka -ldl -o $@

$(BUILD)/tests/%_test: $(BUILD)/obj/tests/%_test.c.o $(call helpers_in,support)
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka -lutil -o $@

$(HOST_DIR)/lib%.so: tests/hosts/lib%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) -shared $< -o $@

$(HOST_DIR)/%: tests/hosts/%.c $(wildcard tests/hosts/*.h) | $(filter %.so,$(HOSTS))
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) $< -L$(@D) -Wl,-rpath,'$$ORIGIN' $(call host_extras,$<) -ldl -lutil -o $@

$(HOST_DIR)/%: tests/hosts/%.cc $(wildcard tests/hosts/*.h)
	@mkdir -p $(@D)
	$(CXX) -std=c++14 $(HOST_FLAGS) $< $(call host_extras,$<) -o $@

.PHONY: hosts test test-unit test-preload test-cli test-packs test-frameworks
hosts: $(HOSTS)

test: test-unit test-preload test-cli test-packs ## the quick tests

test-unit: $(call tests_in,unit)
	$(call run_each,$^)

test-preload test-cli test-frameworks: test-%: all hosts
	@$(MAKE) --no-print-directory $(call tests_in,$*)
	$(call run_each,$(call tests_in,$*))

test-packs: all
	$(BUILD)/quietlog check $(PACKS)

clean: ## removes what was built
	rm -rf $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z0-9.-]*\):.*## /\1\t/p' Makefile | expand -t 18

-include $(wildcard $(BUILD)/obj/*.d $(BUILD)/obj/*/*.d $(BUILD)/obj/tests/*/*.d)
