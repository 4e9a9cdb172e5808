import type { browserEn } from '../en/browser'
import type { Translated } from '../translated'

export const browserZh: Translated<typeof browserEn> = {
  browser: {
    action: {
      back: { planned: '后退', running: '正在后退', done: '已后退' },
      forward: { planned: '前进', running: '正在前进', done: '已前进' },
      reload: { planned: '重新加载页面', running: '正在重新加载页面', done: '已重新加载页面' },
      tree: { planned: '读取页面', running: '正在读取页面', done: '已读取页面' },
      scroll: { planned: '滚动页面', running: '正在滚动页面', done: '已滚动页面' },
      resize: { planned: '调整页面尺寸', running: '正在调整页面尺寸', done: '已调整页面尺寸' },
      wait: { planned: '等待页面', running: '正在等待页面', done: '已等待页面' },
      screenshot: { planned: '截图', running: '正在截图', done: '已截图' },
      console: { planned: '读取控制台', running: '正在读取控制台', done: '已读取控制台' },
      type: { planned: '在页面中输入', running: '正在页面中输入', done: '已在页面中输入' },
      click: { planned: '点击页面', running: '正在点击页面', done: '已点击页面' },
      hover: { planned: '在页面上悬停', running: '正在页面上悬停', done: '已在页面上悬停' },
      drag: { planned: '在页面中拖动', running: '正在页面中拖动', done: '已在页面中拖动' },
      upload: { planned: '上传文件', running: '正在上传文件', done: '已上传文件' },
      dialog: { planned: '回应页面对话框', running: '正在回应页面对话框', done: '已回应页面对话框' },
      network: { planned: '查看页面请求', running: '正在查看页面请求', done: '已查看页面请求' },
      tabs: { planned: '查看标签页', running: '正在查看标签页', done: '已查看标签页' },
      close_tab: { planned: '关闭标签页', running: '正在关闭标签页', done: '已关闭标签页' },
    },
    did: {
      click: '已点击“{{name}}”',
      type: '已在“{{name}}”中输入',
      choose: '已选择“{{name}}”',
      press: '已按下 {{name}}',
      hover: '已悬停在“{{name}}”上',
      drag: '已拖动“{{name}}”',
      upload: '已上传 {{name}}',
      accept: '已对“{{name}}”选择确定',
      dismiss: '已对“{{name}}”选择取消',
      closeAlert: '已关闭提示“{{name}}”',
      scrollTo: '已滚动到“{{name}}”',
      see: '已等到“{{name}}”出现',
      readRequest: '已查看请求 {{name}}',
      switchTab: '已切换到标签页“{{name}}”',
      closeTab: '已关闭标签页“{{name}}”',
    },
    didAt: {
      choose: '已在“{{place}}”中选择“{{name}}”',
      drag: '已将“{{name}}”拖到“{{place}}”',
    },
    downloaded: '已下载 {{names}}',
  },
}
