endpoints:
  sample:
    api: http
    url: http://sample-agent:8081/
keys:
  - {key: "${API_KEY}", tenant: trial}
