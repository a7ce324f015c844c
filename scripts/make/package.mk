# Packages of the portable build, and the checks of the Python package.

.PHONY: dist test-install test-python lint-python
PYTHON_TOOLS = $(abspath $(DEPS))/python

dist: portable $(DEPS)/hatchling/fetched ## a tarball, a .deb, a wheel and an sdist, in build/dist; needs micromamba
	rm -rf $(BUILD)/dist
	scripts/package $(VERSION) $(PORTABLE) $(TOOLCHAIN) $(DEPS)/hatchling/bin/python $(BUILD)/dist

test-install: dist $(DEPS)/python/fetched ## installs from each package, a clone and a git URL, and uses each
	TEST_PYTHON='$(PYTHON_TOOLS)' tests/install/run $(BUILD)/dist/* git-url clone

test-python: dist $(DEPS)/python/fetched ## the Python package, from the wheel, with real Jupyter and Dask
	tests/python/run '$(PYTHON_TOOLS)' $(BUILD)/dist/*.whl

lint-python: $(DEPS)/python/fetched ## ruff on all Python, and mypy on the package; needs micromamba
	$(PYTHON_TOOLS)/bin/ruff format --quiet --diff src scripts tests docs
	$(PYTHON_TOOLS)/bin/ruff check --quiet src scripts tests docs
	$(PYTHON_TOOLS)/bin/mypy
