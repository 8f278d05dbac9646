\echo Use "ALTER EXTENSION s3file UPDATE" to load this file. \quit

