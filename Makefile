PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest

# A sourced ROS is used as it is, with the NumPy that it was built against.
ifdef ROS_DISTRO
VENV_OPTIONS := --system-site-packages
EXTRAS := sim,viewer,plots,bags,gym
PINS = $(shell $(PYTHON) -c "import numpy; print('numpy==' + numpy.__version__)" 2>/dev/null)
# numba fails at import beside the older coverage that comes with colcon.
PINS += 'coverage>=7.6.1'
else
EXTRAS := all
endif
INSTALLED := .venv/installed-$(or $(ROS_DISTRO),wheels)

.PHONY: demo test test-lowest lint install

demo: install
	@$(BIN)/sure-reach demo $(ARGS)

test: install
	$(BIN)/python -m pytest -n 2 --dist loadgroup $(ARGS)

# The lower bounds in setup.py are those of Python 3.11; later ones have no wheels for them.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[all,test]'
	$(LOWEST)/bin/python -m pytest -n 2 --dist loadgroup $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

# The venv starts afresh when the ROS changes, so that ROS wheels never shadow a sourced one.
$(INSTALLED): setup.py
	test -e $@ || $(PYTHON) -m venv --clear $(VENV_OPTIONS) .venv
	@$(BIN)/python -c 'import sys; sys.exit(sys.version_info >= (3, 12))' || \
	  echo "PyBullet has no wheel for this Python. Its first install needs a C++ compiler and Python's headers, and takes several minutes."
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS),test,lint]' $(PINS)
	touch $@
