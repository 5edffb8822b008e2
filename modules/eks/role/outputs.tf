output "arn" {
  description = "The role's ARN. A resource that uses this output is created after the role's policies and destroyed before them."
  value       = aws_iam_role.this.arn
  depends_on  = [aws_iam_role_policy_attachment.this, aws_iam_role_policy_attachment.additional, aws_iam_role_policy.this]
}

output "name" {
  description = "The role's name."
  value       = aws_iam_role.this.name
}
