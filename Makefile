# Builds pg_flood with PGXS. docs/development.md describes the other targets.

PG_CONFIG ?= pg_config
PYTHON ?= python3
export PG_CONFIG

# The source tree, which an out-of-tree build names with "make -f" or VPATH. Not every PGXS sets
# VPATH itself.
ROOT := $(if $(VPATH),$(VPATH)/,$(dir $(firstword $(MAKEFILE_LIST))))
VPATH := $(ROOT)
list_files = $(sort $(patsubst $(ROOT)%,%,$(wildcard $(addprefix $(ROOT),$(1)))))

EXTENSION = control/pg_flood
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(ROOT)$(EXTENSION).control)
VERSION_FLAG = -DEXTENSION_VERSION=\"$(EXTVERSION)\"
MODULE_big = pg_flood

SOURCES := $(call list_files,src/*/*.c src/*/*/*.c)
CORE_SOURCES := $(filter-out src/pg/%,$(SOURCES))
SCHEMA_SQL := $(call list_files,control/schema/*.sql)
ROUTINES_SQL := $(call list_files,control/routines/*.sql)
INSTALL_SQL = build/pg_flood--$(EXTVERSION).sql
UPGRADE_SQL = $(patsubst control/upgrade/%.sql,build/pg_flood--%--$(EXTVERSION).sql,\
	$(call list_files,control/upgrade/*.sql))

OBJS = $(SOURCES:.c=.o)
DATA_built = $(INSTALL_SQL) $(UPGRADE_SQL)
REGRESS = $(basename $(notdir $(call list_files,sql/*.sql)))
REGRESS_OPTS = --launcher=$(ROOT)test/regress-launcher
EXTRA_CLEAN = build $(OBJS:.o=.d)

# No -ffast-math, which would change the whole server's arithmetic, and no -march=native:
# the kernels select their instruction set when the library is loaded.
FLOOD_CFLAGS = -std=gnu11 -ffp-contract=fast -fno-math-errno -ftree-vectorize -MMD -MP \
	-Wa,-I$(ROOT)pretrain -Wno-declaration-after-statement -Wno-psabi $(if $(WERROR),-Werror)
ifdef VALGRIND
# Valgrind emulates fused multiply-add in software, so force the baseline kernels.
FLOOD_CFLAGS += -D__builtin_cpu_supports\(feature\)=0
endif
PG_CFLAGS = $(FLOOD_CFLAGS)
PG_CPPFLAGS = -I$(ROOT)src -idirafter build $(VERSION_FLAG)
SHLIB_LINK = -lm

# JIT inlining does not speed up these functions, and emitting bitcode would require clang.
override with_llvm = no

PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifeq ($(PGXS),)
all install installcheck:
	@echo "$(PG_CONFIG) names no PostgreSQL with development files." >&2
	@echo "Install them (postgresql-server-dev-NN on Debian), or set PG_CONFIG." >&2
	@exit 1
clean:
	rm -rf $(EXTRA_CLEAN) $(OBJS) $(MODULE_big).so
else
include $(PGXS)

# The pg_config of a prebuilt server, such as conda's, may specify a compiler that is not installed
# and a warning flag that requires GCC 14.
ifeq ($(shell command -v $(firstword $(shell $(PG_CONFIG) --cc))),)
CC = cc
AR = ar
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
endif

# A server built with GCC passes flags and attributes that Clang does not support.
ifneq ($(findstring clang,$(shell $(CC) --version)),)
override CFLAGS += -Wno-unknown-warning-option -Wno-ignored-optimization-argument \
	-Wno-ignored-attributes
endif

include $(ROOT)test/tests.mk
include $(ROOT)pretrain/pretrain.mk
-include $(OBJS:.o=.d)

# The server loads libraries into one namespace, so only entry points may be visible.
# PGXS hides other symbols from PostgreSQL 16 on; version 15 needs a linker version script.
ifeq ($(PORTNAME)-$(MAJORVERSION),linux-15)
override CFLAGS += -fno-semantic-interposition
SHLIB_LINK += -Wl,--version-script=build/exports
$(shlib): build/exports
build/exports: $(OBJS)
	@{ echo '{ global: Pg_magic_func; _PG_init; pg_finfo_*; flood_*;'; \
	   nm $^ | sed -n 's/.* T pg_finfo_\(.*\)/\1;/p'; echo 'local: *; };'; } >$@
endif

# This stamp file changes with the server, compiler, flags or version, which rebuilds all objects.
$(OBJS): build/toolchain | build/xlocale.h
build/toolchain: FORCE
	@mkdir -p $(@D) $(sort $(dir $(OBJS)))
	@echo '$(includedir_server) $(CC) $(FLOOD_CFLAGS) $(EXTVERSION)' >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# The headers of a server built on an old glibc include xlocale.h, which glibc 2.26 removed.
build/xlocale.h:
	@mkdir -p $(@D)
	@echo '#include <locale.h>' >$@
endif

# The directories are prerequisites so that removing a file rebuilds the scripts.
$(INSTALL_SQL): control/header.sql $(SCHEMA_SQL) $(ROUTINES_SQL) control/schema control/routines
	@mkdir -p $(@D)
	cat $(filter %.sql,$^) >$@

# An upgrade script is a release's migration, followed by the current routines.
build/pg_flood--%--$(EXTVERSION).sql: control/header.sql control/upgrade/%.sql $(ROUTINES_SQL) \
		control/routines
	@mkdir -p $(@D)
	sed -E 's/^CREATE (FUNCTION|AGGREGATE|VIEW)/CREATE OR REPLACE \1/' $(filter %.sql,$^) >$@

# Pass these to the scripts as environment variables, so that file names need no quoting.
export CSV TESTS PYTHON

demo:
	@scripts/install-packages server
	@scripts/cluster run demo/run

psql:
	@scripts/cluster run sh -c 'psql -Xq -f test/fresh.sql && psql'

test:
	@scripts/install-packages server test package
	@scripts/run-tests $$TESTS

lint:
	@scripts/install-packages server test lint
	@scripts/lint $(FILES)

bench:
	@scripts/install-packages server
	@scripts/cluster run "$$PYTHON" test/bench $(BENCH)

include $(ROOT)release.mk

.PHONY: demo psql test lint bench FORCE
.DELETE_ON_ERROR:
