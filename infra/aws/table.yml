# The indexes are those that shared/ports/table.ts names. The tests and the benchmark make their tables from this file.
Resources:
  Table:
    Type: AWS::DynamoDB::Table
    # CloudFormation names it, so a table that was left behind never stands in the way of a new stack.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: ttl, Enabled: true }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: listPk, AttributeType: S }
        - { AttributeName: listSk, AttributeType: S }
        - { AttributeName: changedPk, AttributeType: S }
        - { AttributeName: changedSk, AttributeType: S }
        - { AttributeName: duePk, AttributeType: S }
        - { AttributeName: dueSk, AttributeType: S }
        - { AttributeName: namePk, AttributeType: S }
        - { AttributeName: nameSk, AttributeType: S }
        - { AttributeName: nodePk, AttributeType: S }
        - { AttributeName: nodeSk, AttributeType: S }
      GlobalSecondaryIndexes:
        - IndexName: list
          KeySchema:
            - { AttributeName: listPk, KeyType: HASH }
            - { AttributeName: listSk, KeyType: RANGE }
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [brief, ttl] }
        - IndexName: changed
          KeySchema:
            - { AttributeName: changedPk, KeyType: HASH }
            - { AttributeName: changedSk, KeyType: RANGE }
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [brief, ttl] }
        - IndexName: due
          KeySchema:
            - { AttributeName: duePk, KeyType: HASH }
            - { AttributeName: dueSk, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: name
          KeySchema:
            - { AttributeName: namePk, KeyType: HASH }
            - { AttributeName: nameSk, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: node
          KeySchema:
            - { AttributeName: nodePk, KeyType: HASH }
            - { AttributeName: nodeSk, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }

Outputs:
  TableName:
    Value: !Ref Table
