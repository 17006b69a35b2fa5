# Builds and runs the program that pretrains the river network; see docs/pretraining.md.

PRETRAINED_WEIGHTS = pretrain/river.weights
PRETRAIN_MILLIONS = 80

EMBEDDED_OBJECT = src/forecast/training/pretrained_weights.o

$(EMBEDDED_OBJECT) build/unit/$(EMBEDDED_OBJECT): $(PRETRAINED_WEIGHTS)

build/pretrain: $(wildcard pretrain/*.[ch]) $(filter-out $(EMBEDDED_OBJECT),$(CORE_SOURCES:.c=.o))
	@rm -f build/core.a
	$(AR) qcs build/core.a $(filter %.o,$^)
	$(CC) $(filter-out -MMD -MP,$(TEST_CFLAGS)) -O2 -o $@ $(filter %.c,$^) build/core.a -lm

pretrain: build/pretrain
	pretrain/select-rows "$${DATA:?Set DATA to the directory that has index.csv}" >build/pretrain.rows
	build/pretrain $(PRETRAINED_WEIGHTS) $(PRETRAIN_MILLIONS) <build/pretrain.rows
	@rm build/pretrain.rows

.PHONY: pretrain
