AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Parameters:
  AutoApproveBelow:
    Type: Number
    Default: 50
Resources:
  Refunds:
    Type: AWS::Serverless::StateMachine
    Properties:
      DefinitionUri: refunds.asl.json
      DefinitionSubstitutions:
        AutoApproveBelow: !Ref AutoApproveBelow
