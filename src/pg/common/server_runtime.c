/*
 * server_runtime.c
 *		The Runtime of math/runtime.h inside PostgreSQL: memory limited by pg_flood.max_memory,
 *		interrupts, checksums and progress.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_crc32c.h"

#include "pg/common/server_runtime.h"

static void
check_interrupt(void)
{
	CHECK_FOR_INTERRUPTS();
}

static uint32_t
compute_checksum(const void *bytes, size_t size)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	for (size_t offset = 0; offset < size; offset += BYTES_PER_CHUNK)
	{
		COMP_CRC32C(crc, (const char *) bytes + offset, Min(size - offset, BYTES_PER_CHUNK));
		CHECK_FOR_INTERRUPTS();
	}
	FIN_CRC32C(crc);
	return crc;
}

const Runtime server_runtime = {.allocate = memory_allocate,
								.release = memory_release,
								.check_interrupt = check_interrupt,
								.report_progress = progress_report,
								.checksum = compute_checksum};
