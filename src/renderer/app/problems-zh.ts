import type { Translated } from './catalogue'
import type { problemsEn } from './problems-en'

export const problemsZh: Translated<typeof problemsEn> = {
  end: {
    continue: '继续',
    modelSettings: '模型设置',
    stopped: { title: '已停止', next: '可以从中断处继续，也可以告诉它改做什么。' },
    'step-limit': {
      title: '已达步数上限，暂停执行',
      next: '智能体在这一轮已执行很多步。请确认方向无误后再继续。',
    },
    repeating: {
      title: '智能体在重复操作，已暂停',
      next: '同一调用连续三次得到相同结果。可以给它一些提示，或直接继续。',
    },
    interrupted: {
      title: '这一轮被中断了',
      next: 'Coppice 在这一轮结束前退出。没有重新执行任何操作，当时正在进行的调用可能尚未完成。',
    },
  },
  failure: {
    'no-model': { title: '尚未配置模型', next: '请在设置中填写接口地址和模型，然后继续。' },
    auth: { title: '服务器不接受此 API 密钥', next: '请在设置中填写有效的密钥，然后继续。' },
    quota: { title: '账户余额或额度已用完', next: '请向服务商充值，或改用其他接口，然后继续。' },
    'rate-limit': { title: '请求过于频繁，已被限流', next: '请稍等一分钟再继续。' },
    'not-found': {
      title: '找不到模型或接口',
      next: '请检查模型名称和接口地址（通常以 /v1 结尾），然后继续。',
    },
    overflow: {
      title: '对话超出了模型的上下文长度',
      next: '请用 /model 换用上下文更长的模型，或用 /clear 新建会话。',
    },
    rejected: { title: '服务器拒绝了请求', next: '原因见下方。如果继续后仍然失败，请用 /model 换一个模型。' },
    unreachable: {
      title: '无法连接到接口',
      next: '请确认服务器正在运行，并检查地址、网络和代理，然后继续。',
    },
    server: { title: '服务器出错', next: '这通常是暂时的，点击“继续”即可重试。' },
    incomplete: { title: '回复中途断开', next: '模型还没回复完，连接就断开了。点击“继续”重新请求。' },
    'not-a-model': {
      title: '接口返回的不是模型回复',
      next: '它可能是网页或登录页面。请检查接口地址（通常以 /v1 结尾），然后继续。',
    },
    storage: { title: '无法保存会话', next: '请释放磁盘空间或修正文件夹权限，然后继续。' },
    settings: { title: '设置文件有误', next: '请修复下方指出的文件，然后继续。' },
    internal: { title: 'Coppice 内部出错', next: '点击“继续”重试。如果再次出现，请附上下方信息向我们反馈。' },
  },
  refusal: {
    'bad-request': '无法处理此输入，请检查后重试。',
    'folder-missing': '该文件夹不存在，可能已被移动。请检查路径。',
    'not-a-folder': '这是一个文件，请选择它所在的文件夹。',
    untrusted: '尚未信任此文件夹。请先切换到它的标签页并选择信任。',
    'session-missing': '该会话已不存在。请选择其他会话，或新建一个。',
    'session-unreadable': '无法读取该会话的记录。请检查文件及其权限，或新建会话。',
    'session-too-new': '该会话由更新版本的 Coppice 创建，请升级后再打开。',
    'session-held': '另一个 Coppice 进程正在使用此会话。请等它结束，或分叉此会话。',
    'message-too-long': '消息太长。请把内容存成文件，再用 @ 引用。',
    'bad-endpoint': '接口地址无效。请填写完整的 http 或 https 地址，例如 https://api.openai.com/v1。',
    'bad-key': '密钥中含有无效字符。请重新复制，不要带空格或换行。',
    'nothing-to-restore': '没有可撤销的内容，可能已经撤销过了。',
    'file-changed': '此文件刚刚又被修改。请重新查看后再试。',
    'file-outside': '该文件不在项目内，无法在这里打开。',
    'file-not-editable': '在这里保存会损坏此文件的其他内容，请用你的编辑器修改。',
    'file-encoding': '未保存：此文件的编码无法表示其中一个字符。请删除该字符，或先用你的编辑器转换编码。',
    'file-not-saved': '无法写入文件，你的修改仍然保留。请检查文件权限和磁盘空间后再保存。',
    'not-uncommitted': '所选文件中有一个已没有未提交的变更。请关闭后重新选择。',
    'bad-rule': '无法使用此规则。请写成 Tool 或 Tool(模式)，例如 Bash(npm test *)。',
    'settings-broken': '未保存：此设置文件有误。请修复后再试。',
    'settings-not-saved': '无法写入设置文件。请检查文件权限和磁盘空间，或仅保存到本会话。',
    'set-by-policy': '此项由策略或命令行参数设定，无法在这里更改。请联系管理员，或在其来源处修改。',
    'bad-link': '未打开该链接。只能打开 http、https 和 mailto 链接。',
    internal: 'Coppice 内部出错。请重试；如果反复出现，请重启 Coppice。',
    'file-set-aside': 'Coppice 的一个文件无法读取，已将其移开并改用默认值，请检查设置。原文件保存在：',
  },
}
