variable "default_name" {
  description = "The role's name, if the settings give no name."
  type        = string
}

variable "settings" {
  description = "The role settings that come from the module's inputs."
  type = object({
    iam_role_name                 = string
    iam_role_use_name_prefix      = bool
    iam_role_path                 = string
    iam_role_permissions_boundary = string
    iam_role_additional_policies  = map(string)
  })
}

variable "trust" {
  description = "The trust policy's JSON."
  type        = string
}

variable "managed_policies" {
  description = "The names of AWS's policies to attach."
  type        = set(string)
}

variable "inline_policies" {
  description = "A map of name to a policy's JSON."
  type        = map(string)
  default     = {}
}

variable "partition" {
  description = "The partition of AWS's policies."
  type        = string
}

variable "tags" {
  description = "The role's tags."
  type        = map(string)
}
