server:
  port: ${PORT}   # Not a setting of the data source, so PORT need not be set.
spring:
  application:
    name: orders
  datasource:
    url: ${ORDERS_URL:jdbc:postgresql://localhost:5432/orders}
    username: orders
    password: ${ORDERS_PASSWORD:}
    hikari:
      pool-name: ${spring.application.name}-pool
      maximum-pool-size: 4
      connection-timeout: 2500
---
spring:
  config:
    activate:
      on-profile: live
  datasource:
    password: ${ORDERS_PASSWORD}
    hikari:
      maximum-pool-size: ${ORDERS_POOL_SIZE:24}
