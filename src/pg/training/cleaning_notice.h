/*
 * cleaning_notice.h
 *		Telling the user what quality control did to the training rows.
 */
#ifndef FLOOD_CLEANING_NOTICE_H
#define FLOOD_CLEANING_NOTICE_H

#include "forecast/training/dataset_cleaning.h"

/* Sends one NOTICE, unless nothing was changed. */
extern void report_cleaning(const CleaningResult *cleaning, const Schema *schema);

#endif
