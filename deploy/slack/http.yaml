# A Slack app that sends signed HTTPS requests. Replace whypending.example.com, in three places.
# Paste it at https://api.slack.com/apps > Create New App > From a manifest. See docs/slack.md.
display_information:
  name: whypending
  description: Why a Kubernetes pod is Pending, and what will fix it
features:
  bot_user:
    display_name: whypending
    always_online: false
  slash_commands:
    - command: /whypending
      description: Why is a workload Pending, and what fixes it?
      usage_hint: "[namespace/name] [--cluster NAME] or help"
      should_escape: false
      url: https://whypending.example.com/slack/commands
    - command: /whatif
      description: Try a change without making it
      usage_hint: "[namespace/name] cpu=1200m replicas=4"
      should_escape: false
      url: https://whypending.example.com/slack/commands
oauth_config:
  scopes:
    bot:
      - chat:write
      - commands
      # Lets the bot find its own message after a crash, so that it doesn't post twice.
      # For a private channel, use groups:history. The bot also works with neither.
      - channels:history
settings:
  socket_mode_enabled: false
  interactivity:
    is_enabled: true
    request_url: https://whypending.example.com/slack/interactions
  org_deploy_enabled: false
  token_rotation_enabled: false
