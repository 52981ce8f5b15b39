/* A small S3 on loopback, which harms the requests that `faults` names. It has one bucket, whose
 * objects are the files of the folder `bucket` in the working folder. */
#pragma once

#define SERVER_ROOT "s3://bucket"

/* Replaces the environment with one that leads to this server and nowhere else. */
void server_start(void);
/* Serves what clients that are gone have left behind, so that no request arrives later. */
void server_settle(void);
