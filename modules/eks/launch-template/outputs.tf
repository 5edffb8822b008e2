output "id" {
  description = "The launch template's id."
  value       = aws_launch_template.this.id
}

output "version" {
  description = "The launch template's newest version."
  value       = aws_launch_template.this.latest_version
}
