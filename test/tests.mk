# Builds the C test programs. scripts/run-tests runs them.

TEST_CFLAGS = $(FLOOD_CFLAGS) -g1 -Wall -Wextra -Wmissing-prototypes -Wno-unused-parameter \
	-D_GNU_SOURCE -Isrc -Itest
SANITIZE = -O2 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
# Compiles in half the time of -O2. GCC needs the second flag to fuse multiply-adds.
FAST_COMPILE_FLAGS = -O1 -fexpensive-optimizations -Wno-ignored-optimization-argument

# The C files of a suite that are not named test_* are helpers, available to all its test programs.
helpers = $(filter-out test/$(1)/test_%,$(wildcard test/$(1)/*.c))
UNIT_OBJS = $(patsubst %.c,build/unit/%.o,$(CORE_SOURCES) $(call helpers,unit))
CLUSTER_OBJS = $(patsubst %.c,build/cluster/%.o,$(call helpers,cluster))

build/unit/%.o: %.c build/toolchain
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(SANITIZE) $(FAST_COMPILE_FLAGS) -c -o $@ $<

build/cluster/%.o: %.c build/toolchain
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) -O1 -I$(includedir) -c -o $@ $<

build/unit/core.a: $(UNIT_OBJS)
	@rm -f $@
	$(AR) qcs $@ $^

build/unit/test_%: build/unit/test/unit/test_%.o build/unit/core.a
	$(CC) $(SANITIZE) -o $@ $^ -lcmocka -lm

build/cluster/test_%: build/cluster/test/cluster/test_%.o $(CLUSTER_OBJS)
	$(CC) -o $@ $^ -L$(libdir) -Wl,-rpath,$(libdir) -lpq -lcmocka -lm

test-programs: $(patsubst test/%.c,build/%,$(wildcard test/unit/test_*.c test/cluster/test_*.c))
.PHONY: test-programs

-include $(wildcard build/*/*/*/*.d build/*/src/*/*/*.d)
