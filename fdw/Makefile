EXTENSION = s3file
MODULE_big = s3file
S3FILE_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" s3file.control)

# Each release has a folder of its changes in sql/extension. A new one is added to both lists.
RELEASES = 0.1.0 0.2.0
UPDATES = 0.1.0--0.2.0
changes_in = $(foreach release,$(1),$(sort $(wildcard ../sql/extension/$(release)/*.sql)))

OBJS = $(patsubst %.c,%.o,$(wildcard *.c))
DATA_built = s3file--$(S3FILE_VERSION).sql $(UPDATES:%=s3file--%.sql)
PG_CPPFLAGS = -DS3FILE_VERSION='"$(S3FILE_VERSION)"'
EXTRA_CLEAN = released.inc
SHLIB_LINK = -lcurl

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(OBJS): $(wildcard *.h)

# The file's bytes as a C initializer.
released.inc: ../sql/extension/0.1.0.json
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' > $@

released.o released.bc: released.inc

# A fresh install runs every release's changes in turn, so it cannot differ from an updated one.
s3file--$(S3FILE_VERSION).sql: $(call changes_in,$(RELEASES))
	cat $^ > $@

$(UPDATES:%=s3file--%.sql): s3file--%.sql: $(call changes_in,$(RELEASES))
	cat $(call changes_in,$(lastword $(subst --, ,$*))) > $@
