# Each input arrives twice: as given, and as a value that the engine converts to its type, dropping unknown
# keys. Comparing the two names those keys. Even required keys are optional here, or the engine would
# report the missing key instead of the misspelt one.
#
# Each has a variable and an output of its own, so that using one does not depend on all.

variable "upgrade_policy" {
  type = object({
    given = any
    value = object({
      support_type = optional(string) # STANDARD or EXTENDED
    })
  })

  validation {
    condition     = provider::eksward::check_keys("upgrade_policy", var.upgrade_policy.given, var.upgrade_policy.value)
    error_message = "upgrade_policy has an unknown key."
  }
}

variable "zonal_shift_config" {
  type = object({
    given = any
    value = object({
      enabled = optional(bool)
    })
  })

  validation {
    condition     = provider::eksward::check_keys("zonal_shift_config", var.zonal_shift_config.given, var.zonal_shift_config.value)
    error_message = "zonal_shift_config has an unknown key."
  }
}

variable "control_plane_scaling_config" {
  type = object({
    given = any
    value = object({
      tier = optional(string) # standard, tier-xl, tier-2xl, tier-4xl or tier-8xl
    })
  })

  validation {
    condition     = provider::eksward::check_keys("control_plane_scaling_config", var.control_plane_scaling_config.given, var.control_plane_scaling_config.value)
    error_message = "control_plane_scaling_config has an unknown key."
  }
}

variable "timeouts" {
  type = object({
    given = any
    value = object({
      create = optional(string)
      update = optional(string)
      delete = optional(string)
    })
  })

  validation {
    condition     = provider::eksward::check_keys("timeouts", var.timeouts.given, var.timeouts.value)
    error_message = "timeouts has an unknown key."
  }
}

variable "remote_network_config" {
  type = object({
    given = any
    value = object({
      remote_node_networks = optional(object({ cidrs = optional(list(string), []) }), {})
      remote_pod_networks  = optional(object({ cidrs = optional(list(string), []) }), {})
    })
  })

  validation {
    condition     = provider::eksward::check_keys("remote_network_config", var.remote_network_config.given, var.remote_network_config.value)
    error_message = "remote_network_config has an unknown key."
  }
}

variable "encryption_config" {
  type = object({
    given = any
    value = object({
      provider_key_arn = optional(string) # with create_kms_key = false
      resources        = optional(list(string), ["secrets"])
    })
  })

  validation {
    condition     = provider::eksward::check_keys("encryption_config", var.encryption_config.given, var.encryption_config.value)
    error_message = "encryption_config has an unknown key."
  }
}

variable "compute_config" {
  type = object({
    given = any
    value = object({
      enabled       = optional(bool, false)
      node_pools    = optional(list(string), ["general-purpose", "system"])
      node_role_arn = optional(string) # with create_node_iam_role = false
    })
  })

  validation {
    condition     = provider::eksward::check_keys("compute_config", var.compute_config.given, var.compute_config.value)
    error_message = "compute_config has an unknown key."
  }
}

variable "identity_providers" {
  type = object({
    given = any
    value = map(object({
      identity_provider_config_name = optional(string) # default: the key
      issuer_url                    = optional(string) # required
      client_id                     = optional(string) # required
      username_claim                = optional(string)
      username_prefix               = optional(string)
      groups_claim                  = optional(string)
      groups_prefix                 = optional(string)
      required_claims               = optional(map(string))
      tags                          = optional(map(string), {})
    }))
  })

  validation {
    condition     = provider::eksward::check_keys("identity_providers", var.identity_providers.given, var.identity_providers.value)
    error_message = "identity_providers has an unknown key."
  }
}

variable "eks_managed_node_groups" {
  type = object({
    given = any
    value = map(object({
      name               = optional(string) # default: the key
      use_name_prefix    = optional(bool, true)
      subnet_ids         = optional(list(string)) # default: the module's
      min_size           = optional(number, 1)
      max_size           = optional(number, 3)
      desired_size       = optional(number) # at creation; a replacement keeps a larger live size
      kubernetes_version = optional(string) # default: the cluster's
      labels             = optional(map(string), {})
      taints = optional(map(object({
        key    = optional(string) # required
        value  = optional(string)
        effect = optional(string) # required: NO_SCHEDULE, PREFER_NO_SCHEDULE or NO_EXECUTE
      })), {})
      tags = optional(map(string), {})

      ami_type               = optional(string, "AL2023_x86_64_STANDARD") # or another AL2023, BOTTLEROCKET or WINDOWS type
      ami_id                 = optional(string)                           # your own image of that type
      key_name               = optional(string)
      enable_monitoring      = optional(bool, false)
      vpc_security_group_ids = optional(list(string), []) # besides the module's two
      disk_size              = optional(number)           # GiB for images and pods; default 20, or 50 on Windows
      block_device_mappings = optional(map(object({
        device_name = optional(string) # required
        ebs = optional(object({
          volume_size           = optional(number)
          volume_type           = optional(string, "gp3")
          iops                  = optional(number)
          throughput            = optional(number)
          encrypted             = optional(bool, true)
          kms_key_id            = optional(string)
          delete_on_termination = optional(bool, true)
        }), {})
      })), {})
      metadata_options = optional(object({
        http_tokens                 = optional(string, "required")
        http_put_response_hop_limit = optional(number, 1)          # 1 keeps pods from the node's role
        instance_metadata_tags      = optional(string, "disabled") # EC2 refuses it beside a tag key with a slash
      }), {})

      # User data for AL2023. Each part needs its content.
      cloudinit_pre_nodeadm   = optional(list(object({ content = optional(string), content_type = optional(string, "text/x-shellscript") })), [])
      cloudinit_post_nodeadm  = optional(list(object({ content = optional(string), content_type = optional(string, "text/x-shellscript") })), [])
      bootstrap_extra_args    = optional(string, "") # TOML for Bottlerocket; see the manual
      pre_bootstrap_user_data = optional(string, "") # PowerShell for Windows

      create_iam_role               = optional(bool, true)
      iam_role_arn                  = optional(string) # with create_iam_role = false
      iam_role_name                 = optional(string)
      iam_role_use_name_prefix      = optional(bool, true)
      iam_role_path                 = optional(string)
      iam_role_permissions_boundary = optional(string)
      iam_role_additional_policies  = optional(map(string), {})
      iam_role_attach_cni_policy    = optional(bool, true)

      instance_types       = optional(list(string)) # EKS's default is t3.medium
      capacity_type        = optional(string)       # ON_DEMAND, SPOT or CAPACITY_BLOCK
      ami_release_version  = optional(string)
      force_update_version = optional(bool)
      node_repair_config   = optional(object({ enabled = optional(bool, true) }))
      update_config = optional(object({
        max_unavailable            = optional(number)
        max_unavailable_percentage = optional(number)
        update_strategy            = optional(string)
      }))
      warm_pool_config = optional(object({
        min_size                    = optional(number)
        max_group_prepared_capacity = optional(number)
        pool_state                  = optional(string) # STOPPED, RUNNING or HIBERNATED
        reuse_on_scale_in           = optional(bool)
      }))
      timeouts = optional(object({ create = optional(string), update = optional(string), delete = optional(string) }), {})
    }))
  })

  validation {
    condition     = provider::eksward::check_keys("eks_managed_node_groups", var.eks_managed_node_groups.given, var.eks_managed_node_groups.value)
    error_message = "eks_managed_node_groups has an unknown key."
  }

  validation {
    condition     = alltrue([for it in var.eks_managed_node_groups.value : it.create_iam_role == (it.iam_role_arn == null)])
    error_message = "eks_managed_node_groups.${join(", ", [for key, it in var.eks_managed_node_groups.value : key if !(it.create_iam_role == (it.iam_role_arn == null))])}: to use an existing role, set both iam_role_arn and create_iam_role = false. To have the module create the role, set neither."
  }

  validation {
    condition     = alltrue([for it in var.eks_managed_node_groups.value : it.create_iam_role || (length(it.iam_role_additional_policies) == 0 && it.iam_role_permissions_boundary == null)])
    error_message = "eks_managed_node_groups: the module does not change an existing role that you supply. Set the role's policies and permissions boundary where the role is created."
  }

  validation {
    condition     = alltrue([for it in var.eks_managed_node_groups.value : it.ami_id == null || length(it.warm_pool_config[*]) == 0])
    error_message = "eks_managed_node_groups: EKS has no warm pools for a custom image. Remove warm_pool_config or ami_id."
  }
}

variable "self_managed_node_groups" {
  type = object({
    given = any
    value = map(object({
      name               = optional(string) # default: the key
      use_name_prefix    = optional(bool, true)
      subnet_ids         = optional(list(string)) # default: the module's
      min_size           = optional(number, 1)
      max_size           = optional(number, 3)
      desired_size       = optional(number) # at creation; afterwards an autoscaler owns it
      kubernetes_version = optional(string) # default: the cluster's
      labels             = optional(map(string), {})
      taints = optional(map(object({
        key    = optional(string) # required
        value  = optional(string)
        effect = optional(string) # required: NO_SCHEDULE, PREFER_NO_SCHEDULE or NO_EXECUTE
      })), {})
      tags = optional(map(string), {})

      ami_type               = optional(string, "AL2023_x86_64_STANDARD") # or another AL2023, BOTTLEROCKET or WINDOWS type
      ami_id                 = optional(string)                           # your own image of that type
      key_name               = optional(string)
      enable_monitoring      = optional(bool, false)
      vpc_security_group_ids = optional(list(string), []) # besides the module's two
      disk_size              = optional(number)           # GiB for images and pods; default 20, or 50 on Windows
      block_device_mappings = optional(map(object({
        device_name = optional(string) # required
        ebs = optional(object({
          volume_size           = optional(number)
          volume_type           = optional(string, "gp3")
          iops                  = optional(number)
          throughput            = optional(number)
          encrypted             = optional(bool, true)
          kms_key_id            = optional(string)
          delete_on_termination = optional(bool, true)
        }), {})
      })), {})
      metadata_options = optional(object({
        http_tokens                 = optional(string, "required")
        http_put_response_hop_limit = optional(number, 1)          # 1 keeps pods from the node's role
        instance_metadata_tags      = optional(string, "disabled") # EC2 refuses it beside a tag key with a slash
      }), {})

      # User data for AL2023. Each part needs its content.
      cloudinit_pre_nodeadm   = optional(list(object({ content = optional(string), content_type = optional(string, "text/x-shellscript") })), [])
      cloudinit_post_nodeadm  = optional(list(object({ content = optional(string), content_type = optional(string, "text/x-shellscript") })), [])
      bootstrap_extra_args    = optional(string, "") # TOML for Bottlerocket; see the manual
      pre_bootstrap_user_data = optional(string, "") # PowerShell for Windows

      create_iam_role               = optional(bool, true)
      iam_role_arn                  = optional(string) # with create_iam_role = false
      iam_role_name                 = optional(string)
      iam_role_use_name_prefix      = optional(bool, true)
      iam_role_path                 = optional(string)
      iam_role_permissions_boundary = optional(string)
      iam_role_additional_policies  = optional(map(string), {})
      iam_role_attach_cni_policy    = optional(bool, true)
      create_iam_instance_profile   = optional(bool, true)
      iam_instance_profile_arn      = optional(string) # with create_iam_instance_profile = false, and its role supplied

      instance_type = optional(string, "t3.medium")
      mixed_instances_policy = optional(object({
        instances_distribution = optional(object({
          on_demand_base_capacity                  = optional(number)
          on_demand_percentage_above_base_capacity = optional(number)
          spot_allocation_strategy                 = optional(string)
        }), {})
        launch_template = optional(object({
          override = optional(list(object({ instance_type = optional(string), weighted_capacity = optional(string) })), [])
        }), {})
      }))
      # Replaces nodes when their template changes, without draining them.
      instance_refresh = optional(object({
        strategy    = optional(string, "Rolling")
        preferences = optional(object({ min_healthy_percentage = optional(number), instance_warmup = optional(number) }), {})
      }))
      autoscaling_group_tags = optional(map(string), {})
    }))
  })

  validation {
    condition     = provider::eksward::check_keys("self_managed_node_groups", var.self_managed_node_groups.given, var.self_managed_node_groups.value)
    error_message = "self_managed_node_groups has an unknown key."
  }

  validation {
    condition     = alltrue([for it in var.self_managed_node_groups.value : it.create_iam_role == (it.iam_role_arn == null)])
    error_message = "self_managed_node_groups.${join(", ", [for key, it in var.self_managed_node_groups.value : key if !(it.create_iam_role == (it.iam_role_arn == null))])}: to use an existing role, set both iam_role_arn and create_iam_role = false. To have the module create the role, set neither."
  }

  validation {
    condition     = alltrue([for it in var.self_managed_node_groups.value : it.create_iam_instance_profile ? it.iam_instance_profile_arn == null : it.iam_instance_profile_arn != null && !it.create_iam_role])
    error_message = "self_managed_node_groups.${join(", ", [for key, it in var.self_managed_node_groups.value : key if !(it.create_iam_instance_profile ? it.iam_instance_profile_arn == null : it.iam_instance_profile_arn != null && !it.create_iam_role)])}: to use an existing instance profile, set iam_instance_profile_arn and create_iam_instance_profile = false. Also set iam_role_arn to the profile's role and create_iam_role = false, because that role needs an access entry."
  }

  validation {
    condition     = alltrue([for it in var.self_managed_node_groups.value : it.create_iam_role || (length(it.iam_role_additional_policies) == 0 && it.iam_role_permissions_boundary == null)])
    error_message = "self_managed_node_groups: the module does not change an existing role that you supply. Set the role's policies and permissions boundary where the role is created."
  }
}

variable "fargate_profiles" {
  type = object({
    given = any
    value = map(object({
      name       = optional(string)       # default: the key
      subnet_ids = optional(list(string)) # default: the module's
      selectors = optional(list(object({  # one to five
        namespace = optional(string)      # required
        labels    = optional(map(string), {})
      })), [])
      tags     = optional(map(string), {})
      timeouts = optional(object({ create = optional(string), delete = optional(string) }), {})

      create_iam_role               = optional(bool, true)
      iam_role_arn                  = optional(string) # with create_iam_role = false
      iam_role_name                 = optional(string)
      iam_role_use_name_prefix      = optional(bool, true)
      iam_role_path                 = optional(string)
      iam_role_permissions_boundary = optional(string)
      iam_role_additional_policies  = optional(map(string), {})
    }))
  })

  validation {
    condition     = provider::eksward::check_keys("fargate_profiles", var.fargate_profiles.given, var.fargate_profiles.value)
    error_message = "fargate_profiles has an unknown key."
  }

  validation {
    condition     = alltrue([for it in var.fargate_profiles.value : it.create_iam_role == (it.iam_role_arn == null)])
    error_message = "fargate_profiles.${join(", ", [for key, it in var.fargate_profiles.value : key if !(it.create_iam_role == (it.iam_role_arn == null))])}: to use an existing role, set both iam_role_arn and create_iam_role = false. To have the module create the role, set neither."
  }

  validation {
    condition     = alltrue([for it in var.fargate_profiles.value : it.create_iam_role || (length(it.iam_role_additional_policies) == 0 && it.iam_role_permissions_boundary == null)])
    error_message = "fargate_profiles: the module does not change an existing role that you supply. Set the role's policies and permissions boundary where the role is created."
  }
}

variable "karpenter" {
  type = object({
    given = any
    value = object({
      # Use one of these two, and only where nothing else manages the subnets' tags.
      subnets_to_tag = optional(map(string), {}) # subnet ids, by names of your choice
      tag_subnets    = optional(bool, false)     # all of subnet_ids, by position; see the manual

      create_iam_role               = optional(bool, true)
      iam_role_arn                  = optional(string) # with create_iam_role = false
      iam_role_name                 = optional(string)
      iam_role_use_name_prefix      = optional(bool, true)
      iam_role_path                 = optional(string)
      iam_role_permissions_boundary = optional(string)
      iam_role_additional_policies  = optional(map(string), {})
      iam_role_attach_cni_policy    = optional(bool, true)
    })
  })

  validation {
    condition     = provider::eksward::check_keys("karpenter", var.karpenter.given, var.karpenter.value)
    error_message = "karpenter has an unknown key."
  }

  validation {
    condition     = alltrue([for it in var.karpenter.value[*] : !it.tag_subnets || length(it.subnets_to_tag) == 0])
    error_message = "karpenter: set subnets_to_tag or tag_subnets, not both. Otherwise two resources would manage one tag."
  }

  validation {
    condition     = alltrue([for it in var.karpenter.value[*] : it.create_iam_role == (it.iam_role_arn == null)])
    error_message = "karpenter: to use an existing role, set both iam_role_arn and create_iam_role = false. To have the module create the role, set neither."
  }

  validation {
    condition     = alltrue([for it in var.karpenter.value[*] : it.create_iam_role || (length(it.iam_role_additional_policies) == 0 && it.iam_role_permissions_boundary == null)])
    error_message = "karpenter: the module does not change an existing role that you supply. Set the role's policies and permissions boundary where the role is created."
  }
}

variable "addons" {
  type = object({
    given = any
    value = map(object({
      name                     = optional(string)      # default: the key
      addon_version            = optional(string)      # default: EKS's default for kubernetes_version
      most_recent              = optional(bool, false) # the newest for that version instead
      configuration_values     = optional(string)
      service_account_role_arn = optional(string)
      pod_identity_association = optional(list(object({
        role_arn        = optional(string) # required
        service_account = optional(string) # required
      })), [])
      resolve_conflicts_on_create = optional(string, "NONE")
      resolve_conflicts_on_update = optional(string, "OVERWRITE")
      preserve                    = optional(bool, true) # removing the add-on leaves its software running
      tags                        = optional(map(string), {})
      timeouts                    = optional(object({ create = optional(string), update = optional(string), delete = optional(string) }), {})
    }))
  })

  validation {
    condition     = provider::eksward::check_keys("addons", var.addons.given, var.addons.value)
    error_message = "addons has an unknown key."
  }
}

variable "pod_identity_associations" {
  type = object({
    given = any
    value = map(object({
      namespace            = optional(string) # required
      service_account      = optional(string) # required
      role_arn             = optional(string) # required
      target_role_arn      = optional(string)
      disable_session_tags = optional(bool)
      tags                 = optional(map(string), {})
    }))
  })

  validation {
    condition     = provider::eksward::check_keys("pod_identity_associations", var.pod_identity_associations.given, var.pod_identity_associations.value)
    error_message = "pod_identity_associations has an unknown key."
  }
}
