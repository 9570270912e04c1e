# podvigil on AWS: `npx serverless deploy`. docs/aws.md has the steps.
service: podvigil

# Set these here, under `default` or a stage's name, or for one run with --param NAME=VALUE.
params:
  default:
    config: podvigil.yaml
    eksCluster: "" # Its name. Left empty, the cluster is reached by the kubeconfig in Secrets Manager.
    subnets: "" # With securityGroups, comma-separated: the VPC for the functions that reach the cluster or a CI system.
    securityGroups: ""
    alarmTopic: "" # A deploy needs it: the ARN of the SNS topic that the alarms tell, or `none` if you watch them otherwise.
    memory: 512 # MB, and so CPU, for watcher and api, which hold whole pools. Use 1769 above 50,000 pods.
    apiConcurrency: "" # Executions to reserve for api, which is also the most that it may use.
    warmWrites: "" # Writes a second that the table is to take from the start. AWS bills this once.

plugins:
  - ./infra/aws/plugin.mjs

custom:
  podvigil:
    config: ${param:config}
    eksCluster: ${param:eksCluster}
    subnets: ${param:subnets}
    securityGroups: ${param:securityGroups}
    alarmTopic: ${param:alarmTopic}
    memory: ${param:memory}
    apiConcurrency: ${param:apiConcurrency}
    warmWrites: ${param:warmWrites}

provider:
  name: aws
  runtime: nodejs24.x
  architecture: arm64
  memorySize: 512
  versionFunctions: false
  logRetentionInDays: 30
  environment:
    PODVIGIL_STACK: !Ref AWS::StackName
    PODVIGIL_TABLE: !Ref Table
    PODVIGIL_OBSERVATIONS_QUEUE_URL: !Ref ObservationsQueue
    PODVIGIL_REAP_QUEUE_URL: !Ref ReapQueue
    PODVIGIL_ALERTS_QUEUE_URL: !Ref AlertsQueue
    PODVIGIL_CI_QUEUE_URL: !Ref CiQueue
    PODVIGIL_SOCKET_URL: !Sub wss://${WebsocketsApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/${sls:stage}
    PODVIGIL_LOG_LEVEL: info

package:
  individually: true

# Each function is functions/NAME/lambda.ts, bundled. Its role is made from `access` by infra/aws/roles.mjs.
#
# classify, reap, notify and ci set timers by sending to their own queues, and Lambda would cut such a chain after
# 16 hops, hence `recursiveLoop: Allow`. A chain ends when its record has nothing more due, and
# `maximumConcurrency` bounds what a fault could cost.
functions:
  watcher:
    description: Streams the cluster into the observations queue
    handler: index.handler
    memorySize: ${param:memory}
    timeout: 900 # It hands over by itself; while one leads, the others leave at once.
    maximumRetryAttempts: 0 # The next minute's invocation is the retry.
    maximumEventAge: 60
    events:
      - schedule: rate(1 minute)
    access: { table: write, sends: [observations, alerts], cluster: true }

  classify:
    description: Merges observations into the table and judges pods
    handler: index.handler
    timeout: 60
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt ObservationsQueue.Arn
          batchSize: 10 # A larger batch needs a window, which would delay every verdict by a second.
          maximumConcurrency: 50
          functionResponseType: ReportBatchItemFailures
    access: { table: write, sends: [observations, reap, alerts, ci], cluster: true }

  reap:
    description: Saves the logs of dead pods and deletes them
    handler: index.handler
    timeout: 60
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt ReapQueue.Arn
          batchSize: 10
          maximumConcurrency: 5
          functionResponseType: ReportBatchItemFailures
    access: { table: write, sends: [observations, reap, alerts, ci], cluster: true }

  notify:
    description: Groups alerts into incidents and delivers them
    handler: index.handler
    timeout: 60
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt AlertsQueue.Arn
          batchSize: 10
          maximumConcurrency: 10
          functionResponseType: ReportBatchItemFailures
    access: { table: write, sends: [alerts], secret: sinks, publishes: true, rings: true }

  ci:
    description: Asks GitLab and GitHub about jobs, comments, and runs jobs again
    handler: index.handler
    timeout: 60
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt CiQueue.Arn
          batchSize: 10
          maximumConcurrency: 2 # Both systems limit how many requests a token may have open.
          functionResponseType: ReportBatchItemFailures
    access: { table: write, sends: [observations, reap, alerts, ci], secret: ci, network: true }

  api:
    description: Picks, waits, leases, verdicts and the dashboard
    handler: index.handler
    memorySize: ${param:memory}
    timeout: 29 # A request waits 25 s at most, and API Gateway gives up at 30.
    events:
      - httpApi: "*"
      - websocket: { route: $connect }
      - websocket: { route: $default, routeResponseSelectionExpression: $default }
    access: { table: write, sends: [observations, reap, alerts, ci], cluster: true, secret: tokens }

  sweep:
    description: Asks again for whatever has fallen due
    handler: index.handler
    timeout: 55
    maximumRetryAttempts: 0
    maximumEventAge: 60
    events:
      - schedule: rate(1 minute)
    access: { table: read, sends: [observations, reap, alerts, ci] }

  interruptions:
    description: Passes EC2's notices on to the nodes that they are about
    handler: index.handler
    timeout: 20
    environment:
      PODVIGIL_INTERRUPTIONS_QUEUE_URL: !Ref InterruptionsQueue
    events:
      - sqs:
          arn: !GetAtt InterruptionsQueue.Arn
          batchSize: 10
          maximumConcurrency: 2
          functionResponseType: ReportBatchItemFailures
    access: { table: read, sends: [observations] }

# The queues, secrets and alarms are in infra/aws too, added by the plugin.
resources:
  - ${file(infra/aws/table.yml)}
  - ${file(infra/aws/interruptions.yml)}
  - extensions:
      HttpApiStage:
        Properties:
          DefaultRouteSettings:
            ThrottlingRateLimit: 2000 # 5,000 clients that poll ask 1,100 times a second.
            ThrottlingBurstLimit: 1250 # No route may exceed its account's quota, which is this in some regions.
      WebsocketsDeploymentStage:
        Properties:
          DefaultRouteSettings:
            ThrottlingRateLimit: 500
            ThrottlingBurstLimit: 1000
