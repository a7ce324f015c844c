# Benchmarks. bench.c drives the other programs there.

.PHONY: bench
BENCH_DIR := $(BUILD)/tests/bench
BENCH_PROGRAMS := $(patsubst tests/%,$(BUILD)/tests/%, \
	$(basename $(patsubst tests/bench/lib%.c,tests/bench/lib%.so.c,$(wildcard tests/bench/*.c tests/bench/*.cc))))
BENCH_FLAGS = -D_GNU_SOURCE -O2 -g -pthread -Wall -Wextra $(WERROR)

bench: all $(BENCH_PROGRAMS) ## measures programs with and without quietlog; ONLY=WORD picks rows
	@$(TEST_ENV) BENCH_DIR='$(abspath $(BENCH_DIR))' $(BENCH_DIR)/bench $(if $(ONLY),'$(ONLY)')

$(BENCH_DIR)/lib%.so: tests/bench/lib%.c $(RECIPES)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(BENCH_FLAGS) -fPIC -shared $< -ldl -o $@

$(BENCH_DIR)/%: tests/bench/%.c $(wildcard tests/bench/*.h) $(RECIPES)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(BENCH_FLAGS) $< -o $@

$(BENCH_DIR)/%: tests/bench/%.cc $(RECIPES)
	@mkdir -p $(@D)
	$(CXX) -std=c++14 $(BENCH_FLAGS) $< -o $@
