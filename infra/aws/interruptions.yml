# The queue of EC2's notices, and the rules that feed it. The stack includes this file, and it is also a template by
# itself, for `podvigil serve`: see docs/aws.md.
Resources:
  # It has no dead-letter queue: a notice is worth little for long, and one that cannot be read is dropped.
  InterruptionsQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: !Sub "${AWS::StackName}-interruptions"
      SqsManagedSseEnabled: true # EventBridge cannot use the aws/sqs key.
      MessageRetentionPeriod: 86400
      VisibilityTimeout: 30

  InterruptionsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref InterruptionsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: events.amazonaws.com }
            Action: sqs:SendMessage
            Resource: !GetAtt InterruptionsQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt InstanceWarningsRule.Arn
                  - !GetAtt InstanceStatesRule.Arn
                  - !GetAtt ScheduledChangesRule.Arn
                  - !GetAtt ScaleInRule.Arn

  InstanceWarningsRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type:
          - EC2 Spot Instance Interruption Warning
          - EC2 Capacity Reservation Instance Interruption Warning
          - EC2 Instance Rebalance Recommendation
      Targets: [{ Id: interruptions, Arn: !GetAtt InterruptionsQueue.Arn }]

  InstanceStatesRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail: { state: [stopping, stopped, shutting-down, terminated] }
      Targets: [{ Id: interruptions, Arn: !GetAtt InterruptionsQueue.Arn }]

  ScheduledChangesRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.health]
        detail-type: [AWS Health Event]
        detail: { service: [EC2], eventTypeCategory: [scheduledChange] }
      Targets: [{ Id: interruptions, Arn: !GetAtt InterruptionsQueue.Arn }]

  ScaleInRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.autoscaling]
        detail-type: [EC2 Instance-terminate Lifecycle Action]
      Targets: [{ Id: interruptions, Arn: !GetAtt InterruptionsQueue.Arn }]

Outputs:
  InterruptionsQueueUrl:
    Value: !Ref InterruptionsQueue
  InterruptionsQueueArn:
    Value: !GetAtt InterruptionsQueue.Arn
