/*
 * pretrained_weights.c
 *		Embedding the file that "make pretrain" writes. The assembler finds it on the include path.
 */
#include "forecast/training/pretrained_weights.h"

__asm__(".pushsection .rodata\n"
		"flood_river_weights: .incbin \"river.weights\"\n"
		"flood_river_weights_end:\n"
		".balign 64\n"
		".popsection\n");

extern unsigned char weights[] __asm__("flood_river_weights") __attribute__((visibility("hidden")));
extern unsigned char weights_end[] __asm__("flood_river_weights_end")
	__attribute__((visibility("hidden")));

Mlp *
load_pretrained_river_network(const Runtime *runtime)
{
	Codec codec = {.runtime = runtime,
				   .is_reading = true,
				   .bytes = weights,
				   .size = (uintptr_t) weights_end - (uintptr_t) weights};
	Mlp *network;

	mlp_serialize(&codec, &network);
	return network;
}
