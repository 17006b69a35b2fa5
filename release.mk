# Release targets: the source archive, the Debian package, and the checks that are too slow for CI.
# docs/release.md describes them.

DIST = pg_flood-$(EXTVERSION)

dist:
	@mkdir -p build
	git --git-dir=.git archive --prefix=$(DIST)/ --output=build/$(DIST).zip HEAD
	@git --git-dir=.git diff --quiet HEAD || echo "Uncommitted changes are not in the archive."

deb:
	@scripts/install-packages server package
	@scripts/make-deb $(EXTVERSION)

record-release:
	@scripts/cluster run scripts/record-release $(EXTVERSION)

FUZZ_CC = clang
FUZZ_SECONDS = 1200
FUZZ_OBJS = $(UNIT_OBJS:build/unit/%=build/fuzz/%) build/fuzz/test/fuzz/weights.o

# Only codec.c traces comparisons: that helps the fuzzer pass the decoder's validation, whereas
# elsewhere it would only slow down the arithmetic.
build/fuzz/src/%.o: COVERAGE = -fsanitize=fuzzer-no-link \
	$(if $(filter %/codec.o,$@),,-fno-sanitize-coverage=trace-cmp)

build/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(TEST_CFLAGS) $(SANITIZE) $(COVERAGE) -c -o $@ $<

build/fuzz/weights: $(FUZZ_OBJS)
	$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ -lcmocka -lm

# The program writes seeds of the current format, and the dump of 0.1.0 supplies those of format 1.
fuzz: build/fuzz/weights
	mkdir -p build/fuzz/corpus
	perl -ne 'for (/x(464c4f44\w+)/g) { open my $$seed, ">", "build/fuzz/corpus/released-" . $$count++; \
		print $$seed pack "H*", $$_ }' test/released/0.1.0/dump.sql
	cd build/fuzz && ./weights -max_total_time=$(FUZZ_SECONDS) -timeout=20 -print_final_stats=1 corpus

fuzz-sql:
	@scripts/cluster run "$$PYTHON" test/fuzz/sql_calls.py $(FUZZ_SECONDS)

AARCH64_CC = aarch64-linux-gnu-gcc
AARCH64_RUN = qemu-aarch64 -L /usr/aarch64-linux-gnu
AARCH64_TESTS = $(patsubst test/unit/%.c,build/aarch64/%,$(wildcard test/unit/test_*.c))

build/aarch64/%.o: %.c
	@mkdir -p $(@D)
	$(AARCH64_CC) $(TEST_CFLAGS) -O2 -c -o $@ $<

$(AARCH64_TESTS): build/aarch64/%: build/aarch64/test/unit/%.o \
		$(UNIT_OBJS:build/unit/%=build/aarch64/%)
	$(AARCH64_CC) -o $@ $^ -lcmocka -lm

test-aarch64: $(AARCH64_TESTS)
	for test in $^; do $(AARCH64_RUN) $$test || exit; done

.PHONY: dist deb record-release fuzz fuzz-sql test-aarch64
