# Tests. Each tests/*/*_test.c is a cmocka program; tests/hosts has the programs that they run.

tests_in = $(patsubst tests/%.c,$(BUILD)/tests/%,$(wildcard tests/$(1)/*_test.c tests/$(1)/*/*_test.c))
helpers_in = $(patsubst tests/%,$(BUILD)/obj/tests/%.o,$(filter-out %_test.c,$(wildcard tests/$(1)/*.c)))
HOST_SOURCES := $(wildcard tests/hosts/*.c tests/hosts/*.cc)
HOST_DIR ?= $(BUILD)/tests/hosts
HOST_CC ?= $(CC)
HOST_CXX ?= $(CXX)
HOSTS := $(HOST_DIR)/act $(patsubst tests/hosts/lib%.c,$(HOST_DIR)/lib%.so,$(filter tests/hosts/lib%.c,$(HOST_SOURCES))) \
	$(patsubst tests/hosts/%,$(HOST_DIR)/%,$(basename $(filter-out tests/hosts/lib%.c,$(HOST_SOURCES))))
HOST_FLAGS = -D_GNU_SOURCE -iquote include -O1 -g -fno-builtin -fPIC -pthread -Wall -Wextra $(WERROR) $(HOST_LDFLAGS)
# A host's first line may ask for more: /* link: -static */
host_extras = $(shell sed -n '1s|^/\* link: \(.*\) \*/$$|\1|p' $(1))
PLAYER := $(BUILD)/tests/differential/player
TEST_LIBRARY ?= $(BUILD)/libquietlog.so
TEST_COMMAND ?= $(BUILD)/quietlog
TEST_FRAMEWORKS ?= $(BUILD)/frameworks
TEST_ENV = TEST_SOURCE='$(CURDIR)' TEST_LIBRARY='$(abspath $(TEST_LIBRARY))' TEST_COMMAND='$(abspath $(TEST_COMMAND))' \
	TEST_HOSTS='$(abspath $(HOST_DIR))' TEST_FRAMEWORKS='$(abspath $(TEST_FRAMEWORKS))'
run_each = @failed=; for test in $(or $(1),$(error $@ has no tests)); do \
	$(TEST_ENV) $(2) $$test || failed="$$failed $$test"; done; [ -z "$$failed" ] || { echo "FAILED:$$failed"; exit 1; }

$(BUILD)/obj/tests/%.o: tests/% $(RECIPES)
	@mkdir -p $(@D)
	$(COMPILE) -fno-lto -iquote tests -c $< -o $@

$(call tests_in,unit): $(BUILD)/%: $(BUILD)/obj/%.c.o $(call helpers_in,unit/support) \
		$(call plain_objects_of,$(RUNTIME_LAYERS)) $(PACK_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) $^ $(PCRE2_LIBS) $(ZLIB_LIBS) -lcmocka -ldl -o $@

$(BUILD)/tests/unit/reading/fast_paths_test: $(PLAIN)/cli/suggest/gap.c.o $(PLAIN)/cli/suggest/words.c.o

$(BUILD)/tests/%_test: $(BUILD)/obj/tests/%_test.c.o $(call helpers_in,support)
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka -lutil -o $@

$(HOST_DIR)/lib%.so: tests/hosts/lib%.c $(RECIPES)
	@mkdir -p $(@D)
	$(HOST_CC) -std=gnu11 $(HOST_FLAGS) -shared $< -o $@

$(HOST_DIR)/%: tests/hosts/%.c $(wildcard tests/hosts/*.h) $(RECIPES) | $(filter %.so,$(HOSTS))
	@mkdir -p $(@D)
	$(HOST_CC) -std=gnu11 $(HOST_FLAGS) $< -L$(@D) -Wl,-rpath,'$$ORIGIN' $(call host_extras,$<) -ldl -lutil -o $@

# Lazy binding would not fit on the small stacks that its handlers use.
$(HOST_DIR)/act: $(wildcard tests/hosts/act/*) tests/hosts/host.h $(RECIPES) | $(filter %.so,$(HOSTS))
	$(HOST_CC) -std=gnu11 $(HOST_FLAGS) $(filter %.c,$^) -Wl,-z,now,-rpath,'$$ORIGIN' -ldl -lutil -o $@

$(HOST_DIR)/%: tests/hosts/%.cc $(wildcard tests/hosts/*.h) $(RECIPES)
	@mkdir -p $(@D)
	$(HOST_CXX) -std=c++14 $(HOST_FLAGS) $< $(call host_extras,$<) -o $@

.PHONY: hosts test-programs test test-unit test-preload test-cli test-packs test-docs test-differential test-frameworks \
	test-cluster test-guide
hosts: $(HOSTS)

test-programs: all hosts $(foreach group,unit preload cli,$(call tests_in,$(group))) $(PLAYER)

test: test-unit test-preload test-cli test-packs test-docs test-differential ## the quick tests, each also a target: test-unit, ...

test-unit: $(call tests_in,unit)
	$(call run_each,$^,$(TEST_EMULATOR))

test-preload: $(call tests_in,preload)
test-cli: $(call tests_in,cli)
test-frameworks: $(call tests_in,frameworks) ## real PyTorch and TensorFlow, after scripts/install-frameworks
test-preload test-cli test-frameworks: $(TEST_LIBRARY) $(TEST_COMMAND) hosts
	$(call run_each,$(filter %_test,$^))

$(PLAYER): tests/differential/player.cc tests/hosts/host.h $(RECIPES)
	@mkdir -p $(@D)
	$(CXX) -std=c++14 $(HOST_FLAGS) $< -ldl -o $@

test-differential: $(TEST_LIBRARY) $(PLAYER) ## random programs with and without the library; new ones for DIFFERENTIAL_SECONDS
	python3 -B tests/differential $(PLAYER) $(TEST_LIBRARY) $(if $(DIFFERENTIAL_SECONDS),--seconds $(DIFFERENTIAL_SECONDS))

test-cluster: $(call tests_in,cluster) $(TEST_LIBRARY) $(TEST_COMMAND) ## real Slurm on two nodes; needs root
	$(call run_each,$(filter %_test,$^),tests/cluster/with-slurm)

test-packs: all
	$(BUILD)/quietlog check $(PACKS)

# These pages' examples start torchrun.
GUIDE := README.md docs/guide.md

test-guide: all $(DEPS)/pytorch/fetched ## the examples of the README and the guide, on real PyTorch; needs micromamba
	tests/docs/guide $(BUILD) $(DEPS)/pytorch $(GUIDE)

test-docs: all $(BUILD)/man/quietlog.1
	tests/docs/run-examples $(BUILD) $(filter-out $(GUIDE),$(wildcard docs/*.md))
	tests/docs/links *.md docs/*.md */README.md
	tests/docs/demo-is-true $(BUILD)
	tests/docs/man-matches-help $(BUILD)/quietlog $(BUILD)/man/quietlog.1
