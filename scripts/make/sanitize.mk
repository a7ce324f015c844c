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

races: $(BUILD)/tests/unit/filter/limit_test $(BUILD)/tests/unit/rules/prefilter_test $(BUILD)/libquietlog.so $(BUILD)/tests/crowd
	$(call run_each,$(filter %_test,$^))
	tests/races/run $(BUILD)/libquietlog.so $(BUILD)/tests/crowd

$(BUILD)/tests/crowd: $(BUILD)/obj/tests/races/crowd.c.o
	@mkdir -p $(@D)
	$(LINK) $^ -ldl -o $@

fuzz: ## each libFuzzer target for FUZZ_SECONDS
	$(MAKE) $(call sanitized,fuzz,fuzzer-no-link$(comma)address$(comma)undefined) fuzzers

fuzzers: $(FUZZERS:=.run)

$(BUILD)/tests/fuzz/%_fuzz: $(BUILD)/obj/tests/fuzz/%_fuzz.c.o $(call objects_of,$(FILTER_LAYERS)) $(PACK_OBJECTS) \
		$(foreach helper,heap parsed rig,$(BUILD)/obj/tests/unit/support/$(helper).c.o)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $^ $(PCRE2_LIBS) -o $@

$(BUILD)/tests/fuzz/%.run: $(BUILD)/tests/fuzz/% FORCE
	@mkdir -p $<.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=600 -timeout=30 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
		-dict=tests/fuzz/$*.dict -artifact_prefix=$<- $<.corpus rules
