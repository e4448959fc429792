/* broker.h: librdkafka's in-process Kafka broker, on loopback. It keeps nothing when the process ends. */
#pragma once

#include "common/config/config.h"

struct broker;

/* With the configuration's topics. */
struct broker *broker_new(const struct config *config, struct problem *problem);
void broker_free(struct broker *broker); /* takes NULL */
const char *broker_address(const struct broker *broker);
