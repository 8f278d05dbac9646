EXTENSION = s3file
MODULE_big = s3file
S3FILE_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" s3file.control)

OBJS = $(patsubst %.c,%.o,$(wildcard *.c))
DATA_built = s3file--$(S3FILE_VERSION).sql
PG_CPPFLAGS = -DS3FILE_VERSION='"$(S3FILE_VERSION)"'
PG_CFLAGS = -Werror
SHLIB_LINK = -lcurl

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(OBJS): $(wildcard *.h)

$(DATA_built): $(sort $(wildcard ../sql/extension/*.sql))
	cat $^ > $@
