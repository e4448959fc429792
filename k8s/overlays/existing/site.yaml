kafka:
  properties:
    security.protocol: SASL_SSL
    sasl.mechanism: SCRAM-SHA-512
    sasl.username: ${KAFKA_USERNAME}
    sasl.password: ${KAFKA_PASSWORD}
endpoints:
  main:
    api: openai
    url: https://models.example.com/v1
    model: some-model
    key: ${MODEL_KEY}
    max_in_flight: 1600  # what the provider allows; the fleet grows to a worker for each 200
keys:
  - {key: "${GATEWAY_KEY}", gateway: true}
