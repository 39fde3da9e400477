variable "definition" {}

resource "aws_sfn_state_machine" "orders" {
  definition = var.definition
}
