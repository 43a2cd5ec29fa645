# Build and run with the environment that holds logreg_c activated: make && ./train
PYTHON ?= python3
setting = $(shell $(PYTHON) -c "import sysconfig; print(sysconfig.$(1))")

INCLUDE := $(shell $(PYTHON) -c "import logreg_c; print(logreg_c.get_include())")
LIBDIR := $(call setting,get_config_var('LIBDIR'))

train: train.c
	$(CC) $(CFLAGS) -pthread -I"$(INCLUDE)" -I"$(call setting,get_path('include'))" $< -o $@ \
		-L"$(LIBDIR)" -Wl,-rpath,"$(LIBDIR)" -lpython$(call setting,get_config_var('LDVERSION'))
