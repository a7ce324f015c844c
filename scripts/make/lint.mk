# Lint.

.PHONY: lint lint-format lint-tidy lint-shell lint-man lint-structure format
CODE = $(wildcard include/*.h $(foreach kind,c cc h,src/*/*.$(kind) src/*/*/*.$(kind) tests/*/*.$(kind) \
	tests/*/*/*.$(kind) scripts/*.$(kind)))
SCRIPTS = $(shell grep -rlE '^.!/bin/(ba)?sh' .ci scripts tests) scripts/completion/quietlog.bash

lint: lint-format lint-shell lint-man lint-structure lint-tidy ## style, static analysis, the layers and the exports

lint-format:
	clang-format --dry-run -Werror $(CODE)

lint-shell:
	shellcheck $(SCRIPTS)
	zsh -n scripts/completion/quietlog.zsh

lint-man: man
	mandoc -T lint -W warning $(BUILD)/man/*

lint-structure: $(call plain_objects_of,$(RUNTIME_LAYERS) preload cli) $(BUILD)/libquietlog.so
	scripts/check-layers $(PLAIN)
	scripts/check-exports $(BUILD)/libquietlog.so

lint-tidy: $(patsubst %,$(BUILD)/tidy/%.passed,$(filter-out %.h,$(CODE)))

# One file a run: given several, clang-tidy 14 loses track of va_start.
$(BUILD)/tidy/%.passed: % $(filter %.h,$(CODE)) .clang-tidy tests/.clang-tidy scripts/make/lint.mk
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- -std=$(if $(filter %.cc,$<),c++14,gnu11) $(PROJECT_CPPFLAGS) -iquote tests \
		-fno-caret-diagnostics
	@touch $@

format: ## rewrites the code in the project's style
	clang-format -i $(CODE)
